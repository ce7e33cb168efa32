"""Coarse labels for each object from the geometric rule."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from hert.datasets.catalog import SHAPE_RULE_VERSION, Catalog
from hert.datasets.checks import coarse_by_side
from hert.datasets.copies import Digest
from hert.preprocessing.formats import suffix_of
from hert.preprocessing.settings import VERSION as READING_VERSION
from hert.preprocessing.shape_class import MISCELLANEOUS, NAMES, ShapeClass, classify_file
from hert.running.workers import isolated_map, results_or_causes
from hert.storage.digests import digest_of
from hert.storage.entries import Entry
from hert.storage.rows import Rows
from hert.storage.shards import Row, update_shard


def relabel_by_shape(
    root: Path, catalog: Catalog, drop_unclear: bool, workers: int, cache: Path, digest: Digest
) -> Catalog:
    calls, unreadable = _classify(root, [entry.path for entry in catalog.entries], workers, cache, digest)
    unclear = {path for path, call in calls.items() if drop_unclear and not call.clear}
    dropped = catalog.dropped | {path: f"hard to call: nearest to {calls[path].name}" for path in unclear}
    kept = calls.keys() - unclear
    entries = [
        entry._replace(coarse=calls[entry.path].name) for entry in catalog.entries if entry.path in kept
    ]
    answered = {entry.fine for entry in entries if entry.split == "target"}
    orphans = {entry.path for entry in entries if entry.split == "query" and entry.fine not in answered}
    dropped |= dict.fromkeys(sorted(orphans), "a query whose class has no target left")
    entries = [entry for entry in entries if entry.path not in orphans]
    return replace(catalog, entries=entries, dropped=dropped, unreadable=unreadable)


def _classify(
    root: Path, paths: list[str], workers: int, cache: Path, digest: Digest
) -> tuple[dict[str, ShapeClass], dict[str, str]]:
    """Each object's class, and why the others have none. Classes are cached by the file's content."""

    def make(new: list[str]) -> Iterator[Row | str]:
        for call in results_or_causes(new, isolated_map(classify_file, [root / p for p in new], workers)):
            yield call if isinstance(call, str) else {"call": np.array([NAMES.index(call.name), call.clear])}

    versions, shard = (SHAPE_RULE_VERSION, READING_VERSION), cache / "calls.h5"
    keys = {path: digest_of(versions, suffix_of(path), digest(root / path) or path) for path in paths}
    update_shard(shard, keys, make, cache / "journal", "shape classes")
    with Rows([shard]) as rows:
        calls = zip(rows.ids, rows.each("call", rows.ids), strict=True)
        return {path: ShapeClass(NAMES[name], bool(clear)) for path, (name, clear) in calls}, rows.rejected


def share_shape_classes(entries: list[Entry]) -> tuple[list[Entry], list[str]]:
    """Count shape classes as miscellaneous until both sides have the same ones, and say which.

    "Miscellaneous" is whatever the other classes are not, so the labels stay true and no role changes.
    """
    merged: list[str] = []
    sizes = Counter(entry.coarse for entry in entries)
    while True:
        seen, unseen = coarse_by_side(entries)
        candidates = (seen ^ unseen) - {MISCELLANEOUS} or (seen & unseen)
        if seen == unseen or not candidates:
            return entries, sorted(merged)
        merged.append(min(sorted(candidates), key=sizes.__getitem__))
        entries = [e._replace(coarse=MISCELLANEOUS) if e.coarse in merged else e for e in entries]
