"""Finding the files of a data set. Imports no NumPy, since the Snakefile calls it on every run."""

import os
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from hert.preprocessing.formats import suffix_of

# What archivers and file systems keep beside users' files.
SYSTEM_FOLDERS = frozenset(
    {"__MACOSX", "$RECYCLE.BIN", "System Volume Information", "@eaDir", "#recycle", "lost+found"}
)
DEEPEST = 1_000  # levels of folders


@dataclass
class Scan:
    """What lies under a folder. Paths are sorted, in POSIX form, and relative to it; it is itself "."."""

    files: list[str] = field(default_factory=list)
    outside: dict[str, str] = field(default_factory=dict)  # links that lead out of the folder -> target
    unseen: dict[str, str] = field(default_factory=dict)  # dangling links and unreadable folders -> cause

    @property
    def meshes(self) -> list[str]:
        return [path for path in self.files if suffix_of(path)]


def scan(root: Path) -> Scan:
    found = Scan()
    files = [prefix + entry.name for prefix, entries in walk(root, found) for entry in entries]
    return Scan(sorted(files), dict(sorted(found.outside.items())), dict(sorted(found.unseen.items())))


def walk(root: Path, found: Scan) -> Iterator[tuple[str, list[os.DirEntry]]]:
    """Each folder's prefix and files, but for hidden and system ones. `found` is told of links and faults.

    A folder is entered once, by its own name rather than a link's if it has both. A link to a folder
    above `root` is not followed, since it leads back in.
    """
    top = root.resolve() if root.exists() else root
    inside = os.path.join(top, "")  # noqa: PTH118 (adds the separator that a prefix test needs)
    entered = {str(parent) for parent in top.parents}
    # Each folder carries its real path, as resolving that anew takes time quadratic in the depth.
    pending = deque([(str(top), "")])
    while pending:
        folder, prefix = pending.popleft()
        if folder in entered:
            continue
        entered.add(folder)
        if prefix.count("/") > DEEPEST:
            found.unseen[prefix[:-1]] = f"lies more than {DEEPEST:,} folders deep"
            continue
        try:
            entries = [e for e in os.scandir(folder) if e.name[0] != "." and e.name not in SYSTEM_FOLDERS]
        except OSError as error:
            found.unseen[prefix[:-1] or "."] = f"the folder cannot be read ({error.strerror})"
            continue
        files: list[os.DirEntry] = []
        others: list[os.DirEntry] = []
        for entry in entries:
            (others if entry.is_symlink() or entry.is_dir() else files).append(entry)
        for entry in sorted(others, key=lambda entry: entry.name):
            path = prefix + entry.name
            if not entry.is_symlink():
                pending.appendleft((entry.path, f"{path}/"))
                continue
            try:
                target = os.path.realpath(entry.path, strict=True)
            except OSError as error:
                target = os.readlink(entry.path)  # noqa: PTH115 (the text as it was written)
                found.unseen[path] = f"the link to {target} cannot be followed ({error.strerror})"
                continue
            if not (target + os.sep).startswith(inside):
                found.outside[path] = target
            if os.path.isdir(target):  # noqa: PTH112 (pathlib is slow on many files)
                pending.append((target, f"{path}/"))
            else:
                files.append(entry)
        yield prefix, files


def holds_mesh(root: Path) -> bool:
    return any(suffix_of(entry.name) for _, entries in walk(root, Scan()) for entry in entries)


def walk_files(root: Path) -> list[str]:
    """The files and whatever cannot be seen, so that reading the latter fails instead of missing it."""
    found = scan(root)
    return sorted([*found.files, *found.unseen.keys() - {"."}])


def find_meshes(root: Path) -> list[str]:
    return [path for path in walk_files(root) if suffix_of(path)]
