"""The jobs by which Snakemake builds an index in shards. Only here do the pipeline and the search meet."""

import json
import os
import shutil
from dataclasses import asdict
from pathlib import Path

from hert.pipeline import indexes, state
from hert.pipeline.params import resolve_indexes
from hert.running.validation import merge, validate
from hert.search.indexing.indexer import Indexer
from hert.search.indexing.listing import list_changes
from hert.search.indexing.shards import Backlog
from hert.search.settings import IndexSettings
from hert.storage.atomic import write_json


class IndexJobs:
    """Each job returns what it has to tell."""

    def __init__(self, name: str, threads: int, gpu: bool) -> None:
        if not gpu:
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
        self._name, self._threads = name, threads
        self._index = resolve_indexes(json.loads(state.RUN.read_bytes())["params"])[name]
        # Every setting is given, so that one that is taken out of params.yaml returns to its default.
        given = merge(asdict(IndexSettings()), self._index.settings)
        self._settings = asdict(validate(IndexSettings, given, f"indexes.{name}.settings"))

    def survey(self) -> str:
        """Opening the indexer downloads the models, which the shards then find in the cache."""
        with self._indexer(self._index.folder(self._name)) as indexer:
            backlog = indexer.backlog()
        names = self._index.shard_names(len(backlog.paths), len(backlog.keys))
        write_json(self._file(indexes.BACKLOG), backlog)
        write_json(self._file(indexes.SHARD_NAMES), names)
        return f"{len(backlog.paths):,} files are new or changed, and get {len(names) or 'no'} shard(s)"

    def shard(self, name: str) -> str:
        backlog = Backlog(*json.loads(self._file(indexes.BACKLOG).read_bytes()))
        with self._indexer(self._file(indexes.SHARDS) / name) as indexer:
            return list_changes(indexer.make_shard(int(name), self._index.shards, backlog), "shard")

    def join(self) -> str:
        folder, names = self._file(indexes.SHARDS), json.loads(self._file(indexes.SHARD_NAMES).read_bytes())
        with self._indexer(
            out := self._index.folder(self._name), *(folder / name for name in names)
        ) as indexer:
            changes = indexer.update()
        shutil.rmtree(folder, ignore_errors=True)
        return f"{list_changes(changes)}\nIndex: {out}"

    def _indexer(self, out: Path, *shards: Path) -> Indexer:
        return Indexer(self._index.path, out, self._settings, self._threads, shards)

    def _file(self, pattern: str) -> Path:
        return Path(pattern.format(index=self._name))
