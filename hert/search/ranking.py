"""Ordering parts for a query: its copies, and then the rest by hert_plus."""

from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from hert.search.copies import LEAST_SCORE, Copy, copies_of
from hert.search.parts import Hit, Query

if TYPE_CHECKING:
    from hert.search.index import Index


def nearest(index: "Index", query: Query, allowed: np.ndarray, k: int) -> list[Hit]:
    """The best k files that have an allowed row, each by its best one."""
    hits: dict[int, Hit] = {}
    for row, score, relation in chain(copies_of(index, query, allowed), _alike(index, query, allowed, k)):
        if (file := row - int(index.store.columns["body"][row])) not in hits:
            part = vars(index.store.part(row))
            hits[file] = Hit(**part, score=round(score, 6), copy=relation is not None, relation=relation)
            if len(hits) == k:
                break
    return list(hits.values())


def _alike(index: "Index", query: Query, allowed: np.ndarray, k: int) -> Iterator[Copy]:
    """A part that is no copy scores just under its cosine."""
    if not query.features:
        return
    model = index.model
    rows, cosines = model.embedding.around(index.embed(query), allowed & model.ranked, model.compared(k))
    for at in np.argsort(-cosines, kind="stable"):
        yield Copy(int(rows[at]), LEAST_SCORE * min(float(cosines[at]), 1), None)
