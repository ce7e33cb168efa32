"""Which files of a folder may have changed since the last update, told by their sizes and times alone."""

import hashlib
import json
import marshal
import os
import posixpath
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from hert.datasets.labels import LABELS_FILE
from hert.parallel import ordered_map
from hert.preprocessing.files import Scan, walk
from hert.preprocessing.formats import suffix_of
from hert.progress import progress
from hert.search.store.database import Database
from hert.storage.digests import SETTLED_NS, Digests

Status = tuple[int, ...]
_status_of: Callable[[os.stat_result], Status] = attrgetter("st_size", "st_mtime_ns", "st_ctime_ns")
ABSENT = (0, 0, 0)
HASHES_PER_COMMIT = 1000


class Stamped(NamedTuple):
    """A file as it was hashed. The stamp is None if it could yet change without a sign."""

    stamp: str | None
    companions: str | None  # the other files that it refers to, with their stamps, as JSON
    content: str | None  # None if it cannot be read


@dataclass
class Survey:
    """Paths start at the folder. A name that is not UTF-8 has its odd bytes spelled out."""

    root: Path
    started: int = field(default_factory=time.time_ns)
    touched: dict[str, str | None] = field(default_factory=dict)  # meshes that are new or may differ -> stamp
    gone: list[str] = field(default_factory=list)
    folders: dict[str, str | None] = field(default_factory=dict)  # those that have changed -> their digest
    listing: Scan = field(default_factory=Scan)  # its `files` are the other files of those folders
    labels: Path | None = None
    odd_names: dict[str, str] = field(default_factory=dict)  # path -> as the system has it

    def file(self, path: str) -> Path:
        return self.root / self.odd_names.get(path, path)

    def stamp(self, status: Status) -> str | None:
        """Tools can set an mtime back, but not a ctime."""
        return "{} {} {}".format(*status) if self.started - status[2] > SETTLED_NS else None

    def stamp_of(self, file: Path) -> str | None:
        return self.stamp(_status(file))


def survey(root: Path, database: Database, trust_stamps: bool = True) -> Survey:
    """Of a folder whose listing has its old digest, no row is read."""
    result, digests = Survey(root), dict(database.rows("SELECT folder, digest FROM folders"))
    for prefix, entries in walk(root, result.listing):
        try:
            statuses = [_status_of(entry.stat()) for entry in entries]
        except OSError:
            statuses = [_status(entry) for entry in entries]
        names, folder = [entry.name for entry in entries], spelled(prefix[:-1])
        if not folder:
            result.labels = max((root / name for name in names if name.lower() == LABELS_FILE), default=None)
        # Version 2 of marshal writes equal values as equal bytes.
        digest = hashlib.sha1(marshal.dumps((names, statuses), 2), usedforsecurity=False).hexdigest()
        if digests.pop(folder, None) != digest or not trust_stamps:
            stamps = dict(zip(names, map(result.stamp, statuses), strict=True))
            result.folders[folder] = digest if all(stamps.values()) else None
            _compare_folder(result, prefix, stamps, _stamps(database, folder), trust_stamps)
    for folder in digests:
        result.folders[folder] = None
        result.gone += _stamps(database, folder)
    gone = set(result.gone)
    for path, companions in database.rows("SELECT path, companions FROM files WHERE companions IS NOT NULL"):
        if path not in gone and not _are_unchanged(result, companions):
            result.touched[path] = result.stamp_of(result.file(path))
    return result


def _compare_folder(
    result: Survey, prefix: str, stamps: Mapping[str, str | None], known: dict[str, str | None], trust: bool
) -> None:
    for name, stamp in stamps.items():
        path = spelled(actual := prefix + name)
        if path != actual:
            result.odd_names[path] = actual
        if known.pop(path, None) == stamp and stamp and trust:
            continue
        if suffix_of(name):
            result.touched[path] = stamp
        else:
            result.listing.files.append(path)
    result.gone += known


def hashed(found: Survey, database: Database, threads: int) -> dict[str, Stamped]:
    """Each hash is saved for a killed update's successor, since a large library takes hours to read."""
    files = {}
    for path, stamp in found.touched.items():
        statement = "SELECT stamp, companions, content FROM hashes WHERE path = ? AND stamp = ?"
        if (saved := database.rows(statement, path, stamp)) and _are_unchanged(found, saved[0][1]):
            files[path] = Stamped(*saved[0])
    todo = [path for path in found.touched if path not in files]
    results = progress(ordered_map(partial(_hash, found), todo, threads), "hashing", len(todo))
    for start in range(0, len(todo), HASHES_PER_COMMIT):
        batch = {path: next(results) for path in todo[start : start + HASHES_PER_COMMIT]}
        files |= batch
        with database.transaction():
            rows = ((path, *each) for path, each in batch.items() if each.stamp and each.content)
            database.many("INSERT OR REPLACE INTO hashes VALUES (?, ?, ?, ?)", rows)
    return dict(sorted(files.items()))


def remember(
    database: Database, files: Mapping[str, Stamped | None], folders: Mapping[str, str | None]
) -> None:
    """Files without a stamp, and folders without a digest, are looked at again by the next update."""
    rows = ((*(each[:2] if each else (None, None)), path) for path, each in files.items())
    database.many("UPDATE files SET stamp = ?, companions = ? WHERE path = ?", rows)
    doubted = {posixpath.dirname(path) for path, each in files.items() if not (each and each.stamp)}
    digests = {**folders, **dict.fromkeys(doubted)}
    database.many("INSERT OR REPLACE INTO folders VALUES (?, ?)", digests.items())
    database.many(
        "DELETE FROM folders WHERE folder = ?1 AND NOT EXISTS (SELECT 1 FROM files WHERE folder = ?1)",
        [(folder,) for folder, digest in digests.items() if not digest],
    )
    database.rows("DELETE FROM hashes")


def spelled(path: str) -> str:
    return path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")


def _hash(found: Survey, path: str) -> Stamped:
    digests, file = Digests(), found.file(path)
    if not (content := digests.of_mesh(file)):
        return Stamped(None, None, None)
    names = (os.path.relpath(other, found.root) for other in digests.companions(file))
    others = {name: found.stamp_of(found.root / name) for name in names}
    stamp = found.touched[path] if all(others.values()) else None
    return Stamped(stamp, json.dumps(others) if others else None, content)


def _are_unchanged(found: Survey, companions: str | None) -> bool:
    others = json.loads(companions).items() if companions else ()
    return all(stamp and found.stamp_of(found.root / name) == stamp for name, stamp in others)


def _stamps(database: Database, folder: str) -> dict[str, str | None]:
    return dict(database.rows("SELECT path, stamp FROM files WHERE folder = ?", folder))


def _status(file: Path | os.DirEntry) -> Status:
    try:
        return _status_of(file.stat())
    except OSError:
        return ABSENT
