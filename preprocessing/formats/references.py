"""The one rule for a file that names another: it gets a file inside its own folder, or nothing."""

import os
import re
import unicodedata
from pathlib import Path

from hert.preprocessing.errors import MeshError
from hert.preprocessing.formats.contents import map_file

_ADDRESS = re.compile(r"[a-z][a-z0-9+.-]+:", re.IGNORECASE)  # one letter before the colon is a drive
_WINDOWS_ROOT = re.compile(r"[a-z]:[\\/]|\\\\", re.IGNORECASE)


def locate(owner: Path, name: str) -> Path:
    """The file that `owner` means by `name`. It need not exist."""
    if _ADDRESS.match(name) or name.startswith("//"):
        raise MeshError(f"it refers to {name!r:.100}, a web address or other URL, which is never fetched")
    relative = name.replace("\\", "/")
    if _WINDOWS_ROOT.match(name):  # the exporting computer's path: the file was sent along with its owner
        relative = relative.rpartition("/")[2]
    folder = Path(os.path.abspath(owner.parent))  # noqa: PTH100 (links stay as they are)
    target = Path(os.path.normpath(folder / relative))
    if target.is_relative_to(folder) and "\0" not in name:
        path = owner.parent
        for part in target.relative_to(folder).parts:
            path = _child(path, part)
        if Path(os.path.realpath(path)).is_relative_to(os.path.realpath(owner.parent)):
            return path
    raise MeshError(f"it refers to {name!r:.100}, which lies outside its folder and is never read")


def map_referred(path: Path) -> memoryview:
    """A missing file is the owner's fault, since the owner is read again once the file is there."""
    if not os.path.lexists(path):
        raise MeshError(f"it refers to {path.name!r:.100}, which is missing from its folder")
    try:
        return map_file(path)
    except MeshError as error:
        raise type(error)(f"{path.name}: {error}") from error


def _child(folder: Path, name: str) -> Path:
    """Files from Windows and macOS name each other in any case and in either Unicode form."""
    if os.path.lexists(folder / name) or not os.path.isdir(folder):  # noqa: PTH112 (never raises)
        return folder / name
    matches = (child for child in sorted(folder.iterdir()) if _folded(child.name) == _folded(name))
    return next(matches, folder / name)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
