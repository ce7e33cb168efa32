"""A user's labels.csv: `path,coarse,fine,split`, of which coarse and split may be left out."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from math import inf
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from hert.errors import HertError, some
from hert.storage.entries import SPLITS, Entry
from hert.storage.user_tables import folded, read_rows

LABELS_FILE = "labels.csv"


def top_file(root: Path, name: str) -> Path | None:
    """The file of this name, in any letter case, at the top of the folder."""
    return max((file for file in root.iterdir() if file.name.lower() == name), default=None)


class LabelRows(NamedTuple):
    entries: list[Entry]  # each path spelled as the file is
    absent: dict[int, str]  # rows that name no object: row number -> the path as written


def read_labels_csv(file: Path, objects: list[str]) -> LabelRows:
    table = read_rows(file, ("path", "fine"), ("coarse", "split"), verbatim=["path"])
    finder = Finder(file.parent, objects, [row["path"] for _, row in table])
    rows: dict[str, tuple[int, Entry]] = {}
    absent = {}
    for number, row in table:
        where = f"{file}, row {number}"
        if not (path := finder.find(row["path"], where)):
            absent[number] = row["path"]
            continue
        entry = Entry(path, row["coarse"], row["fine"], row["split"].lower())
        if entry.split not in ("", *SPLITS):
            raise HertError(f"{where}: split is {row['split']!r}, and must be train, query or target")
        first, earlier = rows.setdefault(entry.path, (number, entry))
        if earlier != entry:
            raise HertError(f"{where}: {entry.path} has other labels or another split in row {first}")
    if not rows and not absent:
        raise HertError(f"{file} has no rows under its header")
    for column in ("coarse", "split"):
        blank = [number for number, entry in rows.values() if not getattr(entry, column)]
        if 0 < len(blank) < len(rows):
            raise HertError(f"{file}, row {blank[0]}: {column} is blank; fill it in every row or in none")
    return LabelRows([entry for _, entry in rows.values()], absent)


class Finder:
    """Finds a file as Windows and macOS would, with either slash and in any case, also by its full path."""

    def __init__(self, root: Path, objects: Collection[str], written: Iterable[str]) -> None:
        self._exact = set(objects)
        self._loose = defaultdict(list)
        for path in objects:
            self._loose[folded(path)].append(path)
        # Full paths may be another computer's. There, the set's folder was the one under which most of them
        # name a mesh. Matching each row alone would give a lost `a/x.stl`'s labels to another `x.stl`.
        votes = Counter(
            folder
            for path in map(_with_slashes, written)
            for folder, rest in _cuts(path)
            if folded(rest) in self._loose
        )
        self._votes = {
            **votes,
            **{folded(f"{r.as_posix()}/"): inf for r in (root.absolute(), root.resolve())},
        }

    def relative(self, written: str) -> str:
        """From the folder, with plain slashes."""
        if written in self._exact:
            return written
        path = _with_slashes(written)
        return max(_cuts(path), key=lambda cut: self._votes.get(cut[0], 0), default=("", path))[1]

    def find(self, written: str, where: str) -> str | None:
        path = self.relative(written)
        matches = [path] if path in self._exact else self._loose.get(folded(path), [])
        if len(matches) > 1:
            raise HertError(f"{where}: {written!r} could be any of {some(matches)}")
        return matches[0] if matches else None


def _with_slashes(written: str) -> str:
    """Also without the quotes of Explorer's "Copy as path", and without the escapes of a `file:` address."""
    path = written.strip('"')
    if path.lower().startswith("file:/"):
        path = unquote(path[len("file:") :])
    return posixpath.normpath(path.replace("\\", "/"))


def _cuts(path: str) -> Iterator[tuple[str, str]]:
    """Each way to cut a full path into a folder, `folded`, and the rest. A relative path has none."""
    if re.match(r"/|~/|[A-Za-z]:/", path):
        for slash in re.finditer("/", path):
            yield folded(path[: slash.end()]), path[slash.end() :]
