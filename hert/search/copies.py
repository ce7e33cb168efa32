"""The rows of an index that have a query's very shape."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hert.search.parts import Query
from hert.search.shapes import Shape

if TYPE_CHECKING:
    from hert.search.index import Index

TWIN_DISTANCE = 0.003
SAME_FILE = TWIN_DISTANCE / 10  # tighter, since a ground plane hides most of a part from its signature
LEAST_SCORE = 1 - TWIN_DISTANCE  # of a copy; no other part scores more
SHARE_MARGIN = 0.005  # a part is this nearly the same share of two files that are copies of each other
SKETCH = 8


class Copy(NamedTuple):
    row: int
    score: float
    relation: str | None  # None for the same part in other company, as on a print plate


def sketch_of(shape: Shape) -> np.ndarray:
    """The few numbers that an index keeps at hand for each row. Any shape gives as many."""
    return np.full(SKETCH, np.nan, np.float32) if shape.signature is None else shape.signature[:SKETCH]


def copies_of(index: "Index", query: Query, allowed: np.ndarray) -> Iterator[Copy]:
    """The best first."""
    shares, company = index.store.columns["share"], []
    found = []
    for distance, row in _within(index, TWIN_DISTANCE, query.shape.signature, allowed):
        if abs(np.log(shares[row] / query.shape.share)) <= SHARE_MARGIN:
            found.append(Copy(row, 1 - distance, "unverified"))
        else:
            company.append(Copy(row, LEAST_SCORE, None))
    if query.shape.whole_signature is not None:  # the index may hold this very file, taken whole
        whole = _within(index, SAME_FILE, query.shape.whole_signature, allowed & (shares == 1))
        found += [Copy(row, 1 - distance, "unverified") for distance, row in whole]
    yield from found + company


def _within(
    index: "Index", reach: float, signature: np.ndarray | None, allowed: np.ndarray
) -> list[tuple[float, int]]:
    if signature is None:
        return []
    sketches = index.store.columns["sketch"]
    rows = np.flatnonzero(allowed & (np.abs(sketches[:, 0] - signature[0]) <= reach))
    rows = rows[np.linalg.norm(sketches[rows] - signature[:SKETCH], axis=1) <= reach].tolist()
    distances = (float(np.linalg.norm(index.store.measures(row).signature - signature)) for row in rows)
    return sorted(pair for pair in zip(distances, rows, strict=True) if pair[0] <= reach)
