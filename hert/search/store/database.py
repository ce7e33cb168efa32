"""An index's SQLite database. With its write-ahead log, a reader sees one state and never waits."""

import os
import sqlite3
import threading
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from hert.errors import HertError

DATABASE = "hert-index.sqlite"
VERSION_1_FILE = "hert-index.h5"
FORMAT_VERSION = 2
SMALL = 2**25  # bytes; so few are verified whole in a moment

SCHEMA = """
CREATE TABLE record (json BLOB NOT NULL);
CREATE TABLE fit (arrays BLOB NOT NULL);

-- A file has a cause if it is broken, and parts if not. Its key is a hash of its content and of the spec.
CREATE TABLE files (
    path TEXT PRIMARY KEY, folder TEXT NOT NULL, key TEXT NOT NULL, coarse TEXT NOT NULL, cause TEXT,
    stamp TEXT, companions TEXT
) WITHOUT ROWID;
CREATE INDEX files_by_folder ON files (folder, stamp);
CREATE INDEX files_by_key ON files (key);
CREATE INDEX broken_files ON files (cause) WHERE cause IS NOT NULL;
CREATE INDEX files_with_companions ON files (companions) WHERE companions IS NOT NULL;
-- While a folder's listing has this digest, its rows in `files` are current.
CREATE TABLE folders (folder TEXT PRIMARY KEY, digest TEXT) WITHOUT ROWID;

-- The large values come last, so that reading the others does not pass through them.
CREATE TABLE shapes (
    key TEXT, body INTEGER, name TEXT NOT NULL, count INTEGER NOT NULL,
    measures BLOB NOT NULL, features BLOB, thumbnail BLOB, surface BLOB, PRIMARY KEY (key, body)
);

-- The rows of the columns. A file's bodies follow it, so its own row is a body's row less its number.
CREATE TABLE parts (row INTEGER PRIMARY KEY, path TEXT NOT NULL, body INTEGER NOT NULL, words TEXT NOT NULL);
CREATE UNIQUE INDEX parts_by_path ON parts (path, body);
CREATE TABLE removed (row INTEGER PRIMARY KEY);
CREATE TABLE classes (number INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);

-- An update's work so far, which outlives a kill. No reader looks at it.
CREATE TABLE hashes (path TEXT PRIMARY KEY, stamp TEXT, companions TEXT, content TEXT) WITHOUT ROWID;
CREATE TABLE failures (key TEXT PRIMARY KEY, seconds REAL, cause TEXT) WITHOUT ROWID;
CREATE TABLE loose (key TEXT PRIMARY KEY) WITHOUT ROWID;  -- of shapes that no file may need
"""


class DamagedIndex(HertError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} is damaged: run `hert index` again, with --repair")


class Database:
    """Any thread may use it. One that is not `writable` shows the database as it was when opened."""

    def __init__(self, folder: Path, writable: bool = False) -> None:
        self.path, self._writable = folder / DATABASE, writable
        self._lock = threading.RLock()
        self._connection = self._connect(writable)
        try:
            self._begin()
        except BaseException:
            self._connection.close()
            raise

    def _connect(self, writable: bool) -> sqlite3.Connection:
        mode = "mode=rwc" if writable else "mode=ro"
        # SQLite reads only where its log exists or can be made. Every update leaves one, so none runs here.
        if not (writable or os.access(self.path.parent, os.W_OK) or Path(f"{self.path}-shm").exists()):
            mode = "immutable=1"
        address = f"{self.path.absolute().as_uri()}?{mode}"
        with self._explained():
            return sqlite3.connect(address, uri=True, isolation_level=None, check_same_thread=False)

    def _begin(self) -> None:
        if not self._writable:
            self.rows("BEGIN")
        self.version = self.value("PRAGMA user_version")
        if self.version > FORMAT_VERSION:
            raise HertError(
                f"{self.path} has format version {self.version}, and this release of hert reads version "
                f"{FORMAT_VERSION}: upgrade hert"
            )
        if not self._writable:
            return
        with self.connected() as connection:
            if not self.version:
                connection.executescript(
                    "PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL;"
                    f"BEGIN; {SCHEMA} PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"
                )
                self.version = FORMAT_VERSION
            # A part that is removed must not linger in free pages, since indexes are passed on.
            connection.executescript("PRAGMA secure_delete = ON; PRAGMA cache_size = -200000;")

    @contextmanager
    def connected(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._explained():
            yield self._connection

    def rows(self, statement: str, *values: object) -> list[Any]:
        with self.connected() as connection:
            return connection.execute(statement, values).fetchall()

    def value(self, statement: str, *values: object) -> Any:
        """The first value of the first row, or None."""
        rows = self.rows(statement, *values)
        return rows[0][0] if rows else None

    def many(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        with self.connected() as connection:
            connection.executemany(statement, rows)

    @contextmanager
    def transaction(self, durable: bool = False) -> Iterator[None]:
        """Any transaction outlives a kill. A `durable` one also outlives a loss of power."""
        with self.connected() as connection, connection:
            connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            connection.execute("BEGIN IMMEDIATE")
            yield

    def take_over(self, newer: "Database") -> None:
        """Read through the newer one's connection from now on. The log cannot be emptied past an old one."""
        with self._lock:
            self._connection, newer._connection = newer._connection, self._connection
        newer.close()

    def empty_log(self) -> None:
        """As far as readers allow, without waiting for them."""
        with self.connected() as connection:
            connection.executescript(
                "PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE); PRAGMA busy_timeout = 5000;"
            )

    def close(self) -> None:
        last = None
        if self._writable:
            # The last connection to close deletes the log's files, unless it only reads. Other users, who may
            # not write here, need those files.
            with suppress(HertError):
                self.empty_log()
                last = Database(self.path.parent)
        with self._lock:
            self._connection.close()
        if last:
            last.close()

    def __del__(self) -> None:
        # Left to the garbage collector, a dropped reader would keep the log from being emptied.
        if hasattr(self, "_connection"):
            self._connection.close()

    def unsealed(self, blob: bytes) -> bytes:
        if not is_intact(blob):
            raise DamagedIndex(self.path)
        return blob[4:]

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # the higher bits tell details
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise DamagedIndex(self.path) from error
            raise HertError(f"{self.path}: {error}") from error


def sealed(data: bytes) -> bytes:
    """With a checksum in front, as SQLite does not notice damage within a value."""
    return zlib.crc32(data).to_bytes(4) + data


def is_intact(blob: bytes) -> bool:
    return zlib.crc32(memoryview(blob)[4:]).to_bytes(4) == blob[:4]
