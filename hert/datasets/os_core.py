"""The layout of the OS-*-core downloads, whose objects are folders of views, points and voxels.

train/<label>/<object>/   query/<object>/   target/<object>/   query_label.txt   target_label.txt
"""

import hashlib
from pathlib import Path

from hert.errors import HertError, some
from hert.storage.entries import Entry
from hert.storage.user_tables import read_text

LABEL_FILES = {"query": "query_label.txt", "target": "target_label.txt"}


def object_name(path_without_extension: str) -> str:
    return hashlib.md5(path_without_extension.encode(), usedforsecurity=False).hexdigest()


def read_pairs(file: Path) -> dict[str, str]:
    """Lines of `<name>,<label>`."""
    pairs = {}
    for number, line in enumerate(read_text(file).split("\n"), 1):
        name, _, label = (part.strip() for part in line.partition(","))
        if bool(name) != bool(label):
            raise HertError(f"{file}, line {number}: {line!r} is not <name>,<label>")
        if name:
            pairs[name] = label
    return pairs


def find_core(root: Path) -> Path | None:
    """The top of an OS-*-core tree: `root`, or the folder under it that the zip unpacked to."""
    children = _folders(root)
    candidates = [root, *children, *(folder for child in children for folder in child.glob("OS-*"))]
    tops = [top for top in candidates if any(top.glob("query/*/pointcloud"))]
    if len(tops) > 1:
        raise HertError(f"{root} holds several OS-*-core sets, {some(top.name for top in tops)}: name one")
    return tops[0] if tops else None


def read_core(root: Path, top: Path) -> list[Entry]:
    """Its objects, with fine labels and roles."""
    found = [(folder, label.name, "train") for label in _folders(top / "train") for folder in _folders(label)]
    for split, name in LABEL_FILES.items():
        file = _label_file(root, top, name)
        labels = read_pairs(file)
        present = {folder.name for folder in _folders(top / split)}
        if unlisted := present - set(labels):
            raise HertError(f"{file} has no label for {some(unlisted)}; is it that of another set?")
        if absent := set(labels) - present:
            raise HertError(f"{top / split} lacks {some(absent)}, which {name} lists")
        found += [(top / split / name, label, split) for name, label in labels.items()]
    return [Entry(folder.relative_to(root).as_posix(), "", fine, split) for folder, fine, split in found]


def _label_file(root: Path, top: Path, name: str) -> Path:
    """The label files are downloads of their own, so they usually lie beside the zip and its folder."""
    for folder in (top, top.absolute().parent, root):
        if (folder / name).is_file():
            return folder / name
    raise HertError(f"{root} lacks {name}, which is a download of its own at https://moon-lab.tech/os3dor")


def _folders(parent: Path) -> list[Path]:
    return sorted(path for path in parent.glob("[!.]*") if path.is_dir() and path.name != "__MACOSX")
