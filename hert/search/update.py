"""Making an index, or bringing it up to date with its source."""

import os
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from hert.errors import HertError, first_causes
from hert.running.validation import merge, validate
from hert.search.recipe import Recipe, hash_weights
from hert.search.settings import IndexSettings, millimetres
from hert.search.sources import from_built_set, from_folder, settings_of
from hert.search.store import INDEX_FILE, DamagedIndex, Record, open_store, write_store
from hert.storage.atomic import PARTIAL_SUFFIX
from hert.storage.built import BuiltSet
from hert.storage.digests import Digests, digest_of
from hert.storage.locks import try_lock
from hert.storage.rows import Rows, Shard
from hert.storage.shards import update_shard

WORK = ".hert-work"  # the lock, remembered hashes and unfinished rows; an index opens without it


@dataclass(frozen=True)
class Changes:
    parts: int
    added: int
    changed: int
    renamed: int
    removed: int
    made: int  # rows that this update had to compute
    rejected: dict[str, str]  # path -> cause
    notes: list[str]


def chosen(up: str | None, unit: str | None, model: str | None, others: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that have options of their own, joined with the others."""
    named = {"up": up, "unit": unit, "foundation": model and {"model": str(model)}}
    return merge(others, {key: value for key, value in named.items() if value})


def update_index(folder: Path, out: Path, settings: Mapping[str, Any], threads: int) -> Changes:
    """`settings` are laid over those that the index has already."""
    if not folder.is_dir():
        raise HertError(f"{folder} is not a folder")
    with _claim(out) as work:
        old, old_keys, notes = _previous(out)
        built = BuiltSet(Path(os.path.abspath(folder)))  # noqa: PTH100 (data/<set> may be a link)
        recipe, digests = _recipe(old, built, settings), Digests(work / "hashes.json")
        if built.exists():
            source = from_built_set(built, recipe, digests, threads)
        else:
            source = from_folder(built.folder, recipe, digests, threads)
        meshes = os.path.relpath(source.meshes.resolve(), out.resolve()) if source.meshes else None
        keys, unfinished = recipe.keys(source.shape_keys), work / "unfinished"

        def record(rejected: dict[str, str]) -> Record:
            return Record(recipe, meshes, digest_of(keys, source.coarse, rejected))

        made, rejected = 0, {}
        if record({}) != old:
            rows = unfinished / "rows.h5"
            made = update_shard(
                rows, keys, source.make, unfinished / "journal", "indexing", [out / INDEX_FILE]
            )
            with Rows([rows]) as updated:
                rejected = updated.rejected
                if not updated.ids:
                    raise HertError(f"no mesh in {folder} could be indexed:\n{first_causes(rejected)}")
            if record(rejected) != old:
                publish(out, record(rejected), rows, source.coarse, threads)
        shutil.rmtree(unfinished, ignore_errors=True)
    kept = {path: key for path, key in keys.items() if path not in rejected}
    return Changes(len(kept), *_count(old_keys, kept), made, source.rejected | rejected, notes + source.notes)


@contextmanager
def _claim(out: Path) -> Iterator[Path]:
    """The index's work folder, for one update at a time. The system frees the lock however that ends."""
    work, is_new = out / WORK, not out.exists()
    if not is_new and not (out.is_dir() and _is_free_or_ours(out)):
        raise HertError(f"{out} exists and is not an index: give --out a new or empty folder")
    work.mkdir(parents=True, exist_ok=True)
    with (work / "lock").open("a") as lock:
        if not try_lock(lock):
            raise HertError(f"another `hert index` is updating {out}: wait for it to end")
        for partial in out.glob(f".{INDEX_FILE}.*{PARTIAL_SUFFIX}"):
            partial.unlink()
        yield work


def _is_free_or_ours(out: Path) -> bool:
    return (out / INDEX_FILE).exists() or (out / WORK).exists() or not any(out.iterdir())


def _previous(out: Path) -> tuple[Record | None, dict[str, str], list[str]]:
    if not (out / INDEX_FILE).exists():
        return None, {}, []
    try:
        shard, record = open_store(out)
    except DamagedIndex:
        return None, {}, ["The index was damaged, so it was made anew, without the settings that it had."]
    with shard.file:
        return record, dict(zip(shard.ids, shard.keys, strict=True)), []


def _recipe(old: Record | None, built: BuiltSet, given: Mapping[str, Any]) -> Recipe:
    recorded = asdict(old.recipe.settings if old else IndexSettings())
    own = settings_of(built) if built.exists() else {}
    settings = validate(IndexSettings, merge(merge(recorded, own), given))
    if own and (settings.up, asdict(settings.preprocess)) != (own["up"], own["preprocess"]):
        raise HertError(f"{built.folder} has its own up axis and views: for others, index its raw meshes")
    if old and "model" not in merge(own, given).get("foundation", {}):
        return Recipe(settings, old.recipe.weights)  # so that the model never changes unasked
    model = settings.foundation.model
    if Path(model).expanduser().is_dir():
        model = str(Path(model).expanduser().absolute())
    return Recipe(
        replace(settings, foundation=replace(settings.foundation, model=model)), hash_weights(model)
    )


def publish(out: Path, record: Record, rows: Path, coarse: Mapping[str, str], threads: int) -> None:
    """Fit the ranking to a finished shard, and put the index in place."""
    from hert.search.ranking import fit_ranking

    settings = record.recipe.settings
    with Rows([rows]) as updated:
        paths = updated.ids
        features, signatures, extents = (updated.read(n, paths) for n in ("features", "signature", "extents"))
    extents = extents * np.array([[millimetres(path, settings.unit)] for path in paths])
    ranking = fit_ranking(features, signatures, settings, threads)
    with Shard(rows).file as file:
        write_store(out, record, file, [coarse[path] for path in paths], extents, ranking)


def _count(old: dict[str, str], new: dict[str, str]) -> tuple[int, int, int, int]:
    """How many parts were added, changed, renamed and removed."""
    came = Counter(key for path, key in new.items() if path not in old)
    went = Counter(key for path, key in old.items() if path not in new)
    changed = sum(old.get(path, key) != key for path, key in new.items())
    return (came - went).total(), changed, (came & went).total(), (went - came).total()
