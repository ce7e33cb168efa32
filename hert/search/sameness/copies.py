"""The rows of an index that have a query's very shape. Sketches propose them, and their surfaces decide."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from hert.search.parts import Query
from hert.search.sameness.verdicts import TWIN_DISTANCE, Subject, Verdict, judge
from hert.search.shapes import Shape

if TYPE_CHECKING:
    from hert.search.index import Index
    from hert.search.store.reader import Store

SAME_FILE = TWIN_DISTANCE / 10  # tighter, since a ground plane hides most of a part from its signature
# Scores. No part that is not a copy scores more than the least.
IDENTICAL, SAME_SIZE, OTHER_SIZE, LEAST_SCORE = 1.0, 0.999, 0.998, 0.997
SHARE_MARGIN = 0.005  # a part is this nearly the same share of two files that are copies of each other

# A sketch is the invariants and then the start of the signature, each over its reach: how far it may differ
# between copies. That is more than circles of 12 sides make, or the faces between bodies that touch.
REACH = np.array([0.025, 0.01, 0.01, 0.04, 0.005, 0.03, 0.02, 0.02, 0.03] + [0.005] * 7, np.float32)
INVARIANTS, SIGNATURE = slice(0, 9), slice(9, None)
RADIUS_REACH = 0.035
SIDE_REACH = 0.15  # of the longest side, which depends on how a part was posed
TELLING = [1, 4]  # invariants that rule out most rows
MOST_MISSES = 5  # of the nearest candidates, after which farther ones are not tried
ALIKE = 1e-4  # sketches so near are of one mesh, saved twice
ROUGHLY_SAME_SIZE = 0.01  # for copies that are unverified

_leading: WeakKeyDictionary["Store", tuple[np.ndarray, np.ndarray]] = WeakKeyDictionary()


class Copy(NamedTuple):
    row: int
    score: float
    relation: str | None  # None for the same part in other company, as on a print plate


def sketch_of(shape: Shape) -> np.ndarray:
    """The few numbers that an index keeps at hand for each row. What is unknown is NaN."""
    sketch = np.full(len(REACH), np.nan, np.float32)
    for place, known in (INVARIANTS, shape.invariants), (SIGNATURE, shape.signature):
        if known is not None:
            sketch[place] = known[: len(sketch[place])]
    return sketch / REACH


def log_radius(sketches: np.ndarray, areas: np.ndarray | float) -> np.ndarray:
    return np.log(areas) / 2 - sketches[..., 0] * REACH[0]


def has_same_size(verdict: Verdict) -> bool:
    return abs(np.log(verdict.scale)) <= ROUGHLY_SAME_SIZE * (verdict.relation == "unverified")


def copies_of(index: "Index", query: Query, allowed: np.ndarray) -> Iterator[Copy]:
    """The best first, each verified only when it is asked for."""
    subject, columns = Subject(index, query), index.store.columns
    rows, is_sized = _proposed(index.store, query.shape, allowed)
    # What counts is how much was set aside of a body's file, and not the body's own share.
    share = query.share if query.shape.centres is None else 1
    is_alone = np.abs(np.log(columns["share"][rows - columns["body"][rows]] / share)) <= SHARE_MARGIN
    later = []
    for row, _, verdict in verified(index, subject, rows[is_alone & is_sized]):
        if verdict.relation == "identical":
            yield Copy(row, IDENTICAL, verdict.relation)
        else:
            later.append(Copy(row, SAME_SIZE if has_same_size(verdict) else OTHER_SIZE, verdict.relation))
    later += [Copy(row, SAME_SIZE, "unverified") for row in _taken_whole(index.store, query.shape, allowed)]
    yield from sorted(later, key=lambda copy: -copy.score)
    for row, _, verdict in verified(index, subject, rows[is_alone & ~is_sized]):
        yield Copy(row, OTHER_SIZE, verdict.relation)
    for row, _, _ in verified(index, subject, rows[~is_alone]):
        yield Copy(row, LEAST_SCORE, None)


def identical_rows(index: "Index", query: Query, allowed: np.ndarray) -> Iterator[int]:
    """In whatever company. An unverified copy of the query's size counts too."""
    rows, is_sized = _proposed(index.store, query.shape, allowed)
    found = verified(index, Subject(index, query), rows[is_sized], scaled=False)
    return (row for row, _, verdict in found if verdict.relation != "mirrored" and has_same_size(verdict))


def verified(
    index: "Index", subject: Subject, rows: Iterable[int], tolerance: float | None = None, scaled: bool = True
) -> Iterator[tuple[int, Subject, Verdict]]:
    """Those of the rows, which come nearest first, that have the subject's shape."""
    missed: list[np.ndarray] = []
    for row in map(int, rows):
        sketch = np.append(index.store.columns["sketch"][row], np.log(index.store.columns["size"][row, 0]))
        if any(np.nanmax(np.abs(sketch - other)) < ALIKE for other in missed):
            continue
        if verdict := judge(subject, other := Subject(index, row), tolerance, scaled):
            yield row, other, verdict
        else:
            missed.append(sketch)
            if len(missed) == MOST_MISSES:
                return


def _proposed(store: "Store", shape: Shape, allowed: np.ndarray) -> tuple[np.ndarray, ...]:
    """The rows within reach, the likeliest first, and whether each may have the same size."""
    sketches, sketch = store.columns["sketch"], sketch_of(shape)
    telling, old = _leading_of(store)
    if shape.invariants is None:
        old = np.flatnonzero(np.abs(sketches[:, SIGNATURE.start] - sketch[SIGNATURE.start]) <= 1)
    near = np.flatnonzero(np.abs(telling[0] - sketch[TELLING[0]]) <= 1)
    near = near[np.abs(telling[1, near] - sketch[TELLING[1]]) <= 1]
    near, old = near[allowed[near]], old[allowed[old]]
    by_radius = log_radius(sketches[near], store.columns["area"][near]) - log_radius(sketch, shape.area)
    by_side = np.log(store.columns["size"][old, 0] / shape.extents[0])
    by_shape = (sketches[near] - sketch)[:, INVARIANTS], (sketches[old] - sketch)[:, SIGNATURE]
    gaps = np.concatenate([np.abs(each).max(axis=1) for each in by_shape])
    size_gaps = np.abs(np.append(by_radius / RADIUS_REACH, by_side / SIDE_REACH))
    order = np.lexsort((size_gaps, np.where(size_gaps <= 1, np.maximum(gaps, size_gaps), gaps.round(2))))
    order = order[gaps[order] <= 1]
    return np.append(near, old)[order], size_gaps[order] <= 1


def _leading_of(store: "Store") -> tuple[np.ndarray, np.ndarray]:
    """The telling invariants side by side, which is quicker to scan; and the rows with a signature alone."""
    if store not in _leading:
        sketches = store.columns["sketch"]
        telling = np.array([sketches[:, column] for column in TELLING])
        lacking = np.flatnonzero(np.isnan(telling[0]))
        _leading[store] = telling, lacking[np.isfinite(sketches[lacking, -1])]
    return _leading[store]


def _taken_whole(store: "Store", shape: Shape, allowed: np.ndarray) -> list[int]:
    """An old index may hold the query's very file with nothing set aside."""
    if (signature := shape.whole_signature) is None:
        return []
    old = _leading_of(store)[1]
    gaps = store.columns["sketch"][old, SIGNATURE] * REACH[SIGNATURE] - signature[: len(REACH[SIGNATURE])]
    old = old[allowed[old] & (store.columns["share"][old] == 1) & (np.abs(gaps).max(axis=1) <= SAME_FILE)]
    return [
        row for row in old.tolist() if np.linalg.norm(store.measures(row).signature - signature) <= SAME_FILE
    ]
