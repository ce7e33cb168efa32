"""Ordering parts for a query: a mesh's copies, and then the rest by their scores."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hert.search.finding.words import described
from hert.search.parts import Hit, Query
from hert.search.sameness.copies import LEAST_SCORE, copies_of

if TYPE_CHECKING:
    from hert.search.index import Index


class _Found(NamedTuple):
    row: int
    score: float
    relation: str | None = None
    close: bool | None = None  # None until it is judged


def nearest(index: "Index", query: Query, allowed: np.ndarray, k: int) -> list[Hit]:
    """The best k files that have an allowed row, each by its best one."""
    hits: dict[int, Hit] = {}
    for row, score, relation, close in _in_order(index, query, allowed, k):
        if (file := row - int(index.store.columns["body"][row])) not in hits:
            is_copy, part = relation is not None, vars(index.store.part(row))
            if query.is_mesh and not close:
                close = index.model.is_close(query.features, row)
            hits[file] = Hit(**part, score=round(score, 6), copy=is_copy, relation=relation, close=close)
            if len(hits) == k:
                break
    return list(hits.values())


def _in_order(index: "Index", query: Query, allowed: np.ndarray, k: int) -> Iterator[_Found]:
    """A part that is no copy scores just under its cosine."""
    model = index.model
    if query.is_mesh:
        yield from (
            _Found(copy.row, copy.score, copy.relation, True) for copy in copies_of(index, query, allowed)
        )
        if not query.features:
            return
        rows, cosines = model.embedding.around(index.embed(query), allowed & model.ranked, model.compared(k))
        scores = LEAST_SCORE * cosines.astype(float).clip(max=1)
    else:
        rows, scores = described(index, query, allowed, k)
    for at in np.argsort(-scores, kind="stable"):
        yield _Found(int(rows[at]), float(scores[at]))
