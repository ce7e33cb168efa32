"""An index as it was when it was opened."""

import tempfile
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np
from safetensors.numpy import load

from hert.errors import HertError
from hert.search.parts import Part, size_of
from hert.search.settings import millimetres
from hert.search.shapes import Arrays, Shape
from hert.search.store.database import DATABASE, SMALL, VERSION_1_FILE, DamagedIndex, Database
from hert.search.store.record import Record, read_record
from hert.search.store.shape_table import ShapeTable
from hert.search.user_table.table import cells_of
from hert.storage.columns import DamagedColumn, Layout, map_columns
from hert.storage.user_tables import folded


class Store:
    """Opening one takes the same time at any size. Lengths are in millimetres.

    `columns` has a row for each file and each body: size (three sides), area, volume, share, coarse (a number
    of `classes`), body, sketch, and what `Model` reads. Only the rows that are `alive` count.
    """

    def __init__(self, folder: Path, database: Database, record: Record, verify: bool = False) -> None:
        self.database, self.record, self.shapes = database, record, ShapeTable(database)
        self.meshes = record.meshes_from(folder)
        self.layout = record.layout or Layout("")
        self.scratch: tempfile.TemporaryDirectory | None = None  # where an old index was converted to
        is_small = sum(column.bytes_of(self.layout.rows) for column in self.layout.columns.values()) < SMALL
        try:
            self.columns = map_columns(database.path.parent, self.layout, verify or is_small)
        except DamagedColumn as error:
            raise DamagedIndex(*error.args) from error

    @cached_property
    def alive(self) -> np.ndarray:
        alive = np.ones(self.layout.rows, bool)
        alive[self.numbers("SELECT row FROM removed")] = False
        alive.flags.writeable = False
        return alive

    @cached_property
    def fit(self) -> Arrays:
        return load(self.database.unsealed(self.database.value("SELECT arrays FROM fit")))

    @cached_property
    def classes(self) -> list[str]:
        return [name for (name,) in self.database.rows("SELECT name FROM classes ORDER BY number")]

    @cached_property
    def file_rows(self) -> np.ndarray:
        """The row of each file, in the order of their paths."""
        return self.numbers("SELECT row FROM parts WHERE body = 0 ORDER BY path")

    def paths(self) -> list[str]:
        return [path for (path,) in self.database.rows("SELECT path FROM parts WHERE body = 0 ORDER BY path")]

    def row(self, path: str, body: int = 0) -> int | None:
        if not path.isprintable() and path != path.encode(errors="replace").decode():
            return None  # SQLite takes no lone surrogates, and no stored path has one
        return self.database.value("SELECT row FROM parts WHERE path = ? AND body = ?", path, body)

    def rows_of_file(self, row: int) -> np.ndarray:
        """Its own and its bodies', in the order of their numbers."""
        statement = "SELECT row FROM parts WHERE path = (SELECT path FROM parts WHERE row = ?) ORDER BY body"
        return self.numbers(statement, int(row))

    def named(self, words: Sequence[str]) -> np.ndarray:
        """The rows whose path and product name hold all these words, in any case."""
        tests = " AND ".join(["instr(words, ?)"] * len(words))
        return self.numbers(f"SELECT row FROM parts WHERE {tests}", *map(folded, words))

    def key(self, row: int) -> str:
        """The same for rows that were made from the same content."""
        _, key, body = self._place(row)
        return f"{key}/{body}"

    def file_key(self, row: int) -> str:
        return self._place(row)[1]

    def shape(self, row: int) -> Shape:
        path, key, body = self._place(row)
        return self.shapes.whole(key, body).scaled(millimetres(path, self.record.spec.settings.unit))

    def measures(self, row: int) -> Shape:
        """`shape` without features, thumbnail and surface, which is quicker."""
        path, key, body = self._place(row)
        return self.shapes.measures(key, body).scaled(millimetres(path, self.record.spec.settings.unit))

    def features(self, row: int) -> Arrays:
        return self.shapes.features(*self._place(row)[1:])

    def part(self, row: int) -> Part:
        ((path, coarse, body, name, count),) = self.database.rows(
            "SELECT path, coarse, body, name, count "
            "FROM parts JOIN files USING (path) JOIN shapes USING (key, body) WHERE row = ?",
            int(row),
        )
        volume, area = (_rounded(self.columns[name][row]) for name in ("volume", "area"))
        with self.database.connected() as connection:
            cells = cells_of(connection, path)
        size, share = size_of(self.columns["size"][row]), _rounded(self.columns["share"][row]) or 0.0
        return Part(
            path,
            coarse,
            size,
            share=share,
            volume=volume,
            area=area,
            name=name,
            body=body,
            count=count,
            columns=cells,
        )

    def numbers(self, statement: str, *values: object) -> np.ndarray:
        with self.database.connected() as connection:
            return np.fromiter((number for (number,) in connection.execute(statement, values)), np.int64)

    def close(self) -> None:
        self.database.close()
        if self.scratch:
            self.scratch.cleanup()

    def _place(self, row: int) -> tuple[str, str, int]:
        statement = "SELECT path, key, body FROM parts JOIN files USING (path) WHERE row = ?"
        return self.database.rows(statement, int(row))[0]


def broken_files(database: Database) -> dict[str, str]:
    """Path -> why it has no parts."""
    return dict(sorted(database.rows("SELECT path, cause FROM files WHERE cause IS NOT NULL")))


def open_store(folder: Path, opened: Store | None = None) -> Store:
    """The index as it is now. That is `opened`, if it has not changed since."""
    with suppress(HertError):  # an update may delete the files of the state that was read a moment ago
        return _open(folder, opened)
    return _open(folder, opened)


def _open(folder: Path, opened: Store | None) -> Store:
    if not (folder / DATABASE).is_file():
        return _converted(folder, opened)
    database = Database(folder)
    try:
        record = read_record(database)
        if not record or not record.layout:
            database.close()
            return _converted(folder, opened)
        if opened and opened.record.generation == record.generation:
            opened.database.take_over(database)
            return opened
        return Store(folder, database, record)
    except BaseException:
        database.close()
        raise


def _converted(folder: Path, opened: Store | None) -> Store:
    """An index of format version 1 is read from a converted copy, since reading must not change it."""
    file = folder / VERSION_1_FILE
    if not file.is_file():
        raise HertError(f"{folder} is not a finished index: make one with `hert index FOLDER --out INDEX`")
    if opened and opened.scratch and opened.record.scanned == file.stat().st_mtime:
        return opened
    from hert.search.store.version_1 import convert

    scratch = tempfile.TemporaryDirectory(prefix="hert-index-", ignore_cleanup_errors=True)
    record = convert(file, Path(scratch.name))
    store = Store(folder, Database(Path(scratch.name)), record)
    store.scratch = scratch
    return store


def _rounded(value: float) -> float | None:
    return None if np.isnan(value) else float(f"{value:.6g}")
