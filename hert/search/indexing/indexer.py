"""Updating an index once, again and again, or in shards."""

import os
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from time import monotonic, sleep, time
from typing import Any, Self

from hert.errors import HertError
from hert.running.workers import Workers
from hert.search.encoding.encoder import Encoder
from hert.search.indexing.built_set import from_built_set
from hert.search.indexing.choices import spec_for
from hert.search.indexing.folder import from_folder
from hert.search.indexing.making import make_shapes
from hert.search.indexing.opening import writing
from hert.search.indexing.shards import Backlog, shard_spec, take_shard
from hert.search.indexing.source import Source
from hert.search.indexing.stamps import Survey, survey
from hert.search.indexing.update import Changes, Table, Update
from hert.search.store.record import Record, write_record
from hert.search.user_table.table import check_table
from hert.storage.built import BuiltSet

LEAST_PAUSE = 1.0  # seconds between two looks at a watched folder
PAUSE_PER_LOOK = 5  # times as long as a look takes, so that watching leaves the disk to others


class Indexer:
    """It holds the index for as long as it is open, and keeps its workers and its model warm.

    `settings` are laid over those that the index has already, or else over those of the `shards`.
    """

    def __init__(
        self,
        folder: Path,
        out: Path,
        settings: Mapping[str, Any],
        threads: int,
        shards: Sequence[Path] = (),
        repair: bool = False,
    ) -> None:
        if not folder.is_dir():
            raise HertError(f"{folder} is not a folder")
        self._built = BuiltSet(Path(os.path.abspath(folder)))  # noqa: PTH100 (data/<set> may be a link)
        self._threads, self._repair, self._look = threads, repair, 0.0
        self._notes: list[str] = []
        with ExitStack() as stack:
            self._writer = stack.enter_context(writing(out, repair, self._notes))
            record = self._writer.record
            old = shard_spec(shards[0]) if shards else record.spec if record else None
            self._spec = spec_for(old, self._built, settings)
            for shard in shards:
                take_shard(self._writer, shard, self._spec)
            workers = stack.enter_context(Workers(threads, self._spec.settings.seconds_per_mesh))
            self._encoder = cache(partial(Encoder, self._spec, workers, threads))
            self._stack = stack.pop_all()

    def update(self, drop_missing: bool = False, table: Table = None) -> Changes:
        if table:
            check_table(table)
        started = time()
        self._writer.database.empty_log()
        update = Update(self._writer, self._source(), self._spec, drop_missing)
        changes = update.run(table, started, self._threads)
        self._writer.drop_unused_columns()
        notes, self._notes, self._repair = self._notes + changes.notes, [], False
        return replace(changes, notes=notes)

    def watch(
        self, drop_missing: bool = False, table: Table = None
    ) -> Iterator[Changes | HertError | OSError]:
        """Update for ever. Only the first update may end it with an error, or drop what it cannot see.

        It polls, since a network share tells of no change that another machine makes.
        """
        yield self.update(drop_missing, table)
        while True:
            sleep(max(LEAST_PAUSE, PAUSE_PER_LOOK * self._look))
            try:
                yield self.update()
            except (HertError, OSError) as error:
                yield error

    def backlog(self) -> Backlog:
        return Backlog(list(self._survey().touched), self._writer.shapes.listed())

    def make_shard(self, number: int, count: int, backlog: Backlog | None = None) -> Changes:
        """Compute the shapes of one of `count` shares of the files, for an index that is given this shard."""
        writer, record = self._writer, self._writer.record
        if self._built.exists() or (record and record.files):
            raise HertError("a shard is made of a folder of meshes, and in an --out that holds no index")
        found = self._survey()
        wanted = found.touched.keys() & backlog.paths if backlog else found.touched
        paths = [path for path in wanted if zlib.crc32(path.encode()) % count == number]
        found.touched, found.labels = {path: found.touched[path] for path in paths}, None
        source = from_folder(found, self._spec, writer, self._encoder, self._threads)
        had = set(backlog.keys if backlog else ())
        keys = {path: key for path, key in self._spec.row_keys(source.shape_keys).items() if key not in had}
        made, failures = make_shapes(writer, source, self._spec, keys)
        with writer.database.transaction(durable=True):
            writer.shapes.keep(keys.values())
            write_record(writer.database, Record(self._spec, None))
        rejected = {path: failure.cause for path, failure in failures.items()}
        return Changes(len(keys) - len(failures), made=made, rejected=rejected, notes=self._notes)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def _source(self) -> Source:
        if self._built.exists():
            return from_built_set(self._built, self._spec, self._writer.files(), self._threads)
        return from_folder(self._survey(), self._spec, self._writer, self._encoder, self._threads)

    def _survey(self) -> Survey:
        """Stamps vouch for keys and causes, so they count only while those are made in the same way."""
        old, spec = record.spec if (record := self._writer.record) else self._spec, self._spec
        is_alike = old.keys_like(spec) and old.settings.seconds_per_mesh == spec.settings.seconds_per_mesh
        start = monotonic()
        found = survey(self._built.folder, self._writer.database, is_alike and not self._repair)
        self._look = monotonic() - start
        return found


def update_index(
    folder: Path,
    out: Path,
    settings: Mapping[str, Any],
    threads: int,
    drop_missing: bool = False,
    table: Table = None,
) -> Changes:
    with Indexer(folder, out, settings, threads) as indexer:
        return indexer.update(drop_missing, table)
