"""Coarse labels for each object from the geometric rule."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from hert.datasets.catalog import Catalog, Entry
from hert.datasets.checks import coarse_by_side
from hert.pipeline.workers import Failure, isolated_map
from hert.preprocessing.shape_class import MISCELLANEOUS, classify_file
from hert.progress import progress


def relabel_by_shape(root: Path, catalog: Catalog, drop_unclear: bool, workers: int) -> Catalog:
    calls = isolated_map(classify_file, [root / entry.path for entry in catalog.entries], workers)
    entries, dropped, unreadable = [], dict(catalog.dropped), {}
    for call, entry in zip(
        progress(calls, "shape classes", len(catalog.entries)), catalog.entries, strict=True
    ):
        if isinstance(call, Failure):
            unreadable[entry.path] = call.cause
        elif drop_unclear and not call.clear:
            dropped[entry.path] = f"hard to call: nearest to {call.name}"
        else:
            entries.append(entry._replace(coarse=call.name))
    answered = {entry.fine for entry in entries if entry.split == "target"}
    orphans = {entry.path for entry in entries if entry.split == "query" and entry.fine not in answered}
    dropped |= dict.fromkeys(sorted(orphans), "a query whose class has no target left")
    entries = [entry for entry in entries if entry.path not in orphans]
    return replace(catalog, entries=entries, dropped=dropped, unreadable=unreadable)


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
