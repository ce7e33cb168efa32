"""The user's own table (part number, material, cost), kept in an index's database and joined by path.

user_table     one row: the file, from the index's folder, and its size and time when it was read
user_lines     each line's path from the indexed folder, that path `folded`, and its cells as JSON
user_parts     the line of each indexed path that has one
user_columns   each column as arrays by line, so that a filter reads no lines
"""

import json
import os
from collections.abc import Callable, Collection, Iterable
from functools import cache
from hashlib import blake2b
from math import isnan
from pathlib import Path
from sqlite3 import Connection
from typing import Literal, NamedTuple

import numpy as np

from hert.datasets.labels import Finder
from hert.errors import HertError, some
from hert.search.user_table.quantities import read_numbers
from hert.storage.paths import relative
from hert.storage.user_tables import LONGEST_CELL, TOO_LONG, Sheet, folded

PATH_COLUMNS = ("path", "filepath", "file", "filename")
MOST_CELLS = 2**25
_SCHEMA = {
    "user_table": "(file BLOB, stamp TEXT)",
    "user_lines": "(line INTEGER PRIMARY KEY, path TEXT, loose TEXT, cells TEXT)",
    "user_parts": "(path TEXT PRIMARY KEY, line INTEGER) WITHOUT ROWID",
    "user_columns": "(name TEXT, unit TEXT, fault TEXT, texts BLOB, numbers BLOB)",
}


class Column(NamedTuple):
    """Its arrays are by line, and line 0 is blank: it stands for the parts that the table lacks."""

    texts: np.ndarray  # the `text_hash` of each cell
    numbers: np.ndarray  # NaN for text
    unit: str
    fault: str  # why its cells cannot be compared as numbers, if so


class _Read(NamedTuple):
    names: list[str]
    lines: list[tuple[int, str, list[str]]]  # a row's number, its path, and its other cells
    delimiter: str


def update_table(
    database: Connection,
    index: Path,
    meshes: Path,
    table: Path | Literal[False] | None,
    paths: Callable[[], Collection[str]],
    added: Iterable[str],
) -> list[str]:
    """Bring the table up to date inside the caller's transaction, and give notes for the user.

    `table` is a new file, None for the remembered one, or False for none. `paths` gives all indexed paths,
    and is called only where they are needed. `added` are those that this update added or renamed.
    """
    if table is False:
        _drop(database)
    if not (file := table or table_file(database, index)):
        return []
    notes = []
    try:
        state = os.fsencode(relative(file, index)), _stamp(file)
        if state != _state(database):
            return _store(database, state, file, meshes, paths())
    except (HertError, OSError) as error:
        cause = f"{file}: {error.strerror}" if isinstance(error, OSError) else str(error)
        if table:
            raise HertError(cause) from error
        notes.append(f"Kept the table as it was read before: {cause}. --no-table removes it.")
    _join(database, added, cache(paths))
    return notes


def check_table(file: Path) -> None:
    """So that a fault in a new table is told before the meshes are rendered."""
    _read(file)


def table_file(database: Connection, index: Path) -> Path | None:
    state = _state(database)
    return (index.resolve() / os.fsdecode(state[0])).resolve() if state else None


def column_names(database: Connection) -> list[str]:
    return [name for (name,) in database.execute("SELECT name FROM user_columns")] if _state(database) else []


def cells_of(database: Connection, path: str) -> dict[str, str]:
    """A part's cells as they were written, by column. Empty if the table has no row for it."""
    names, query = column_names(database), "SELECT cells FROM user_parts p JOIN user_lines USING (line)"
    found = names and database.execute(f"{query} WHERE p.path = ?", [path]).fetchone()
    return dict(zip(names, json.loads(found[0]), strict=True)) if found else {}


def read_column(database: Connection, name: str) -> Column:
    query = "SELECT texts, numbers, unit, fault FROM user_columns WHERE name = ?"
    texts, numbers, unit, fault = database.execute(query, [name]).fetchone()
    return Column(np.frombuffer(texts, "<u8"), np.frombuffer(numbers, "<f8"), unit, fault)


def text_hash(text: str) -> int:
    """Of `folded` text, less a full stop. A filter over a million cells meets a collision once in 10^13."""
    encoded = text.removesuffix(".").encode(errors="surrogatepass")
    return int.from_bytes(blake2b(encoded, digest_size=8).digest())


def _state(database: Connection) -> tuple[bytes, str] | None:
    exists = database.execute("SELECT 1 FROM sqlite_master WHERE name = 'user_table'").fetchone()
    return database.execute("SELECT * FROM user_table").fetchone() if exists else None


def _stamp(file: Path) -> str:
    status = file.stat()
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _drop(database: Connection) -> None:
    for name in _SCHEMA:
        database.execute(f"DROP TABLE IF EXISTS {name}")


def _read(file: Path) -> _Read:
    sheet = Sheet(file, [[key] for key in PATH_COLUMNS])
    at = next(place for key in PATH_COLUMNS if (place := sheet.place(key)) is not None)
    names = {place: " ".join(name.split()) for place, name in enumerate(sheet.names) if name and place != at}
    if not names:
        raise HertError(f"{file} has no column beside {sheet.names[at]!r}")
    if len(set(map(folded, names.values()))) < len(names):
        raise HertError(f"{file}: two of its columns have one name")
    lines: list[tuple[int, str, list[str]]] = []
    for number, cells in sheet:
        if max(map(len, cells)) > LONGEST_CELL:
            raise HertError(f"{file}, row {number}: {TOO_LONG}")
        if len(lines) * len(cells) > MOST_CELLS:
            raise HertError(f"{file} has more cells than the limit of {MOST_CELLS:,}")
        if cells[at]:  # a row without a path is a total, or a part that has no file
            lines.append((number, cells[at], [cells[place] for place in names]))
    if not lines:
        raise HertError(f"{file} has no rows under its header")
    return _Read(list(names.values()), lines, sheet.delimiter)


def _store(
    database: Connection, state: tuple[bytes, str], file: Path, meshes: Path, paths: Collection[str]
) -> list[str]:
    read = _read(file)
    finder = Finder(meshes, paths, (written for _, written, _ in read.lines))
    lines: dict[str, tuple[int, list[str]]] = {}
    parts, prefix = {}, relative(meshes, file.parent) + "/"  # paths may also start from the table's folder
    for number, written, cells in read.lines:
        where, path = f"{file}, row {number}", finder.relative(written)
        if not (part := finder.find(path, where)) and folded(path[: len(prefix)]) == folded(prefix):
            part = finder.find(path := path[len(prefix) :], where)
        path = part or path
        first, earlier = lines.setdefault(path, (number, cells))
        if earlier != cells:
            raise HertError(f"{file}, row {number}: {path} has other values in row {first}")
        if part:
            parts[part] = first

    _drop(database)
    for name, form in _SCHEMA.items():
        database.execute(f"CREATE TABLE {name} {form}")
    database.execute("INSERT INTO user_table VALUES (?, ?)", state)
    rows = ((line, path, folded(path), json.dumps(cells)) for path, (line, cells) in lines.items())
    database.executemany("INSERT INTO user_lines VALUES (?, ?, ?, ?)", rows)
    database.execute("CREATE INDEX user_loose ON user_lines (loose)")
    database.executemany("INSERT INTO user_parts VALUES (?, ?)", sorted(parts.items()))

    notes = [f"Read {file}: it describes {len(parts):,} of {len(paths):,} parts ({', '.join(read.names)})"]
    if absent := lines.keys() - parts.keys():
        notes.append(f"These rows name no part by its path from {meshes}: {some(absent)}")
    for place, name in enumerate(read.names):
        column = [""] * (read.lines[-1][0] + 1)
        for line, cells in lines.values():
            column[line] = cells[place]
        if strays := _store_column(database, name, column, read.delimiter):
            notes.append(f"These cells of {name!r} are not numbers, and meet no < or >: {some(strays)}")
    return notes


def _store_column(database: Connection, name: str, cells: list[str], delimiter: str) -> list[str]:
    """Gives the cells that are text in a column of mostly numbers."""
    texts = {cell: folded(cell) for cell in set(cells)}
    hashes = {cell: text_hash(text) for cell, text in texts.items()}
    try:
        (values, unit), fault = read_numbers(texts.values(), delimiter), ""
    except HertError as error:
        values, unit, fault = {}, "", str(error)
    numbers = np.array([values[texts[cell]] for cell in cells] if values else [], "<f8")
    row = name, unit, fault, np.array([hashes[cell] for cell in cells], "<u8").tobytes(), numbers.tobytes()
    database.execute("INSERT INTO user_columns VALUES (?, ?, ?, ?, ?)", row)
    strays = [cell for cell, text in texts.items() if values and text and isnan(values[text])]
    return strays if 2 * len(strays) < len(texts) else []


def _join(database: Connection, added: Iterable[str], paths: Callable[[], Collection[str]]) -> None:
    """Give each new path its own line, or one that differs from it just in case and names no other part."""
    for path in added:
        lines = dict(database.execute("SELECT path, line FROM user_lines WHERE loose = ?", [folded(path)]))
        if line := lines.get(path) or next((n for other, n in lines.items() if other not in paths()), None):
            database.execute("INSERT OR REPLACE INTO user_parts VALUES (?, ?)", [path, line])
