"""Taking the shapes that other machines have computed. A shard is an index's database without a fit."""

from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from hert.errors import HertError
from hert.search.spec import EmbeddingSpec
from hert.search.store.database import DATABASE, Database
from hert.search.store.record import read_record
from hert.search.store.shape_table import ShapeTable
from hert.search.store.writer import Writer


class Backlog(NamedTuple):
    """What an index tells its shards, so that they compute only what it lacks."""

    paths: list[str]  # of the files that are new or may differ
    keys: list[str]  # of the shapes that it has


def shard_spec(shard: Path) -> EmbeddingSpec:
    if (shard / DATABASE).is_file():
        with closing(Database(shard)) as database:
            if record := read_record(database):
                return record.spec
    raise HertError(f"{shard} is not a finished shard: make one with `hert index --shard I/N`")


def take_shard(writer: Writer, shard: Path, spec: EmbeddingSpec) -> None:
    """Only the shapes that the index lacks are read."""
    if not shard_spec(shard).keys_like(spec):
        raise HertError(f"{shard} was made with other settings, another model or another release of hert")
    with closing(Database(shard)) as given, writer.database.transaction():
        for key in ShapeTable(given).listed():
            if key not in writer.shapes:
                writer.shapes.add_rows(key, given.rows("SELECT * FROM shapes WHERE key = ?", key))
        hashes, failures = given.rows("SELECT * FROM hashes"), given.rows("SELECT * FROM failures")
        writer.database.many("INSERT OR REPLACE INTO hashes VALUES (?, ?, ?, ?)", hashes)
        writer.database.many("INSERT OR REPLACE INTO failures VALUES (?, ?, ?)", failures)
