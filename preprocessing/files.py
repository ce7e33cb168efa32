"""Finding the files of a data set. Imports no NumPy, since the Snakefile calls it on every run."""

import os
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from hert.preprocessing.formats import suffix_of

# What archivers and file systems keep beside users' files.
SYSTEM_FOLDERS = frozenset(
    {"__MACOSX", "$RECYCLE.BIN", "System Volume Information", "@eaDir", "#recycle", "lost+found"}
)


def find_meshes(root: Path) -> list[str]:
    """The sorted POSIX paths, relative to `root`, of the mesh files under it."""
    return sorted(path for path in walk_files(root) if suffix_of(path))


def walk_files(root: Path) -> Iterator[str]:
    """The POSIX paths, relative to `root`, of all but hidden and system files, in a repeatable order.

    Links are followed, as linked data folders and DVC's symlink cache need. A folder is entered once, by
    its own name rather than a link's if it has both, and a link to a folder above `root` is not followed.
    A broken link is listed, so that it is reported when read and not missed in silence.
    """
    entered = {str(parent) for parent in root.resolve().parents}
    pending = deque([(str(root), "")])
    while pending:
        folder, prefix = pending.popleft()
        real = os.path.realpath(folder)
        if real in entered:
            continue
        entered.add(real)
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            if entry.name.startswith(".") or entry.name in SYSTEM_FOLDERS:
                continue
            if entry.is_dir(follow_symlinks=False):
                pending.appendleft((entry.path, f"{prefix}{entry.name}/"))
            elif entry.is_symlink() and os.path.isdir(entry):  # noqa: PTH112 (never raises)
                pending.append((entry.path, f"{prefix}{entry.name}/"))
            else:
                yield prefix + entry.name
