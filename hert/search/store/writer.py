"""Changing an index. Readers see nothing of it until the transaction that holds it ends."""

import posixpath
import secrets
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from math import nan
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hert.progress import progress
from hert.search.sameness.copies import sketch_of
from hert.search.settings import Unit, millimetres
from hert.search.shapes import Arrays, Shape
from hert.search.store.database import Database, sealed
from hert.search.store.record import Record, read_record
from hert.search.store.shape_table import ShapeTable, packed
from hert.storage.columns import Layout, append
from hert.storage.user_tables import folded

COLUMNS = "columns-"  # and a name that is new with each fit


class File(NamedTuple):
    key: str
    coarse: str = ""
    cause: str | None = None  # why it has no parts


class Entry(NamedTuple):
    """A row to be."""

    path: str
    body: int
    key: str
    coarse: str
    name: str
    ranked: bool  # whether it has features


class Writer:
    def __init__(self, folder: Path) -> None:
        self.folder, self.database = folder, Database(folder, writable=True)
        self.shapes = ShapeTable(self.database)

    @property
    def record(self) -> Record | None:
        return read_record(self.database)

    def files(self, paths: Iterable[str] | None = None) -> dict[str, File]:
        """Those of the paths that the index knows, or all."""
        statement = "SELECT path, key, coarse, cause FROM files"
        if paths is None:
            rows = self.database.rows(statement)
        else:
            rows = [row for path in paths for row in self.database.rows(f"{statement} WHERE path = ?", path)]
        return {path: File(*values) for path, *values in rows}

    def indexed(self) -> set[str]:
        return {path for (path,) in self.database.rows("SELECT path FROM parts WHERE body = 0")}

    def failures(self, seconds: float) -> dict[str, str]:
        """Key -> cause, of the contents that failed when given so long."""
        return dict(self.database.rows("SELECT key, cause FROM failures WHERE seconds = ?", seconds))

    def add_failure(self, key: str, seconds: float, cause: str) -> None:
        self.database.rows("INSERT OR REPLACE INTO failures VALUES (?, ?, ?)", key, seconds, cause)

    def keep_failures(self, keys: Iterable[str]) -> None:
        others = {key for (key,) in self.database.rows("SELECT key FROM failures")}.difference(keys)
        self.database.many("DELETE FROM failures WHERE key = ?", zip(others))

    def put_files(self, files: Mapping[str, File | None]) -> None:
        """None takes a file out. Any rows that these files had are removed, and `add_rows` gives new ones."""
        paths, many = [(path,) for path in files], self.database.many
        many("INSERT INTO removed SELECT row FROM parts WHERE path = ?", paths)
        many("DELETE FROM parts WHERE path = ?", paths)
        many("INSERT OR IGNORE INTO loose SELECT key FROM files WHERE path = ?", paths)
        many("DELETE FROM files WHERE path = ?", paths)
        rows = ((path, posixpath.dirname(path), *file) for path, file in files.items() if file)
        many("INSERT INTO files (path, folder, key, coarse, cause) VALUES (?, ?, ?, ?, ?)", rows)
        folders = {(posixpath.dirname(path),) for path in files}
        many("INSERT OR REPLACE INTO folders VALUES (?, NULL)", folders)

    def entries(self, paths: Iterable[str] | None = None) -> list[Entry]:
        """Of these files, or of all in the order of their paths."""
        statement = (
            "SELECT path, body, key, coarse, name, length(features) IS NOT NULL "
            "FROM files JOIN shapes USING (key) WHERE cause IS NULL {} ORDER BY path, body"
        )
        if paths is None:
            return list(map(Entry._make, self.database.rows(statement.format(""))))
        statement = statement.format("AND path = ?")
        return [Entry(*row) for path in paths for row in self.database.rows(statement, path)]

    def start_over(self, record: Record, fit: Arrays, entries: Sequence[Entry], vectors: Arrays) -> Record:
        """Replace the fit and all rows."""
        for table in ("fit", "parts", "removed", "classes"):
            self.database.rows(f"DELETE FROM {table}")
        self.database.rows("INSERT INTO fit VALUES (?)", sealed(packed(fit)))
        empty = replace(record, layout=Layout(COLUMNS + secrets.token_hex(4)), fitted=len(entries))
        return self.add_rows(empty, entries, vectors)

    def add_rows(self, record: Record, entries: Sequence[Entry], vectors: Arrays) -> Record:
        assert record.layout
        rows = (
            (row, entry.path, entry.body, folded(f"{entry.path} {entry.name}"))
            for row, entry in enumerate(entries, record.layout.rows)
        )
        self.database.many("INSERT INTO parts VALUES (?, ?, ?, ?)", rows)
        columns = vectors | self._measures(entries, record.spec.settings.unit)
        columns["coarse"] = self._class_numbers([entry.coarse for entry in entries])
        columns["body"] = np.array([entry.body for entry in entries], np.int32)
        columns["ranked"] = np.array([entry.ranked for entry in entries], bool)
        return replace(record, layout=append(self.folder, record.layout, columns))

    def drop_loose_shapes(self) -> None:
        unused = "SELECT key FROM loose WHERE NOT EXISTS (SELECT 1 FROM files WHERE files.key = loose.key)"
        self.database.rows(f"DELETE FROM shapes WHERE key IN ({unused})")
        self.database.rows("DELETE FROM loose")

    def drop_unused_columns(self) -> None:
        """Readers that have them mapped keep them. Windows refuses until they have let go."""
        record = self.record
        for folder in self.folder.glob(f"{COLUMNS}*"):
            if not (record and record.layout and record.layout.folder == folder.name):
                shutil.rmtree(folder, ignore_errors=True)

    def close(self) -> None:
        self.database.close()

    def _measures(self, entries: Sequence[Entry], unit: Unit) -> Arrays:
        def measures(entry: Entry) -> tuple:
            shape = self.shapes.measures(entry.key, entry.body).scaled(millimetres(entry.path, unit))
            return shape.extents, shape.area, shape.volume, shape.share, sketch_of(shape)

        sketch = sketch_of(Shape(features={}, extents=np.full(3, nan)))
        shapes = {"size": (3,), "area": (), "volume": (), "share": (), "sketch": sketch.shape}
        kind = np.dtype([(name, np.float32, shape) for name, shape in shapes.items()])
        table = np.fromiter(map(measures, progress(entries, "storing", len(entries))), kind, len(entries))
        return {name: table[name] for name in shapes}

    def _class_numbers(self, names: Sequence[str]) -> np.ndarray:
        numbers = {}
        for name in dict.fromkeys(names):
            self.database.rows(
                "INSERT OR IGNORE INTO classes SELECT coalesce(max(number) + 1, 0), ? FROM classes", name
            )
            numbers[name] = self.database.value("SELECT number FROM classes WHERE name = ?", name)
        return np.array([numbers[name] for name in names], np.int32)


def new_generation() -> str:
    return secrets.token_hex(8)
