"""The jobs by which Snakemake builds an index in shards. Only here do the pipeline and the search meet."""

import json
import os
import shutil
from dataclasses import asdict
from functools import partial
from pathlib import Path


def run_index_job(name: str, step: str, shard: str, threads: int, gpu: bool) -> str:
    """Returns what the job has to tell."""
    from hert.pipeline import indexes, state
    from hert.pipeline.params import resolve_indexes
    from hert.running.validation import merge, validate
    from hert.search.indexing.indexer import Indexer
    from hert.search.indexing.listing import list_changes
    from hert.search.indexing.shards import Backlog
    from hert.search.settings import IndexSettings
    from hert.storage.atomic import write_json

    if not gpu:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    index = resolve_indexes(json.loads(state.RUN.read_bytes())["params"])[name]
    # Every setting is given, so that one that is taken out of params.yaml returns to its default.
    given = merge(asdict(IndexSettings()), index.settings)
    settings = asdict(validate(IndexSettings, given, f"indexes.{name}.settings"))
    open_indexer = partial(Indexer, index.path, settings=settings, threads=threads)
    backlog_file, names_file, shards = (
        Path(pattern.format(index=name)) for pattern in (indexes.BACKLOG, indexes.SHARD_NAMES, indexes.SHARDS)
    )

    if step == "shard":
        backlog = Backlog(*json.loads(backlog_file.read_bytes()))
        with open_indexer(shards / shard) as indexer:
            return list_changes(indexer.make_shard(int(shard), index.shards, backlog), "shard")

    out = index.folder(name)
    if step == "survey":
        with open_indexer(out) as indexer:  # which downloads the models, for the shards to find in the cache
            backlog = indexer.backlog()
        names = index.shard_names(len(backlog.paths), len(backlog.keys))
        write_json(backlog_file, backlog)
        write_json(names_file, names)
        return f"New or changed files: {len(backlog.paths):,}. Shards: {len(names)}"

    with open_indexer(out, shards=[shards / each for each in json.loads(names_file.read_bytes())]) as indexer:
        changes = indexer.update()
    shutil.rmtree(shards, ignore_errors=True)
    return f"{list_changes(changes)}\nIndex: {out}"
