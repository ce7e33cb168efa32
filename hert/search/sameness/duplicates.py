"""Groups of files that hold the same part.

Every member is verified against its group's first, so a family of gradually changing parts does not chain.
A first part tries its neighbours, nearest first, until a few have failed, so the time grows with the parts.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hert.errors import HertError
from hert.parallel import ordered_map
from hert.search.parts import Part
from hert.search.sameness.copies import (
    INVARIANTS,
    RADIUS_REACH,
    SHARE_MARGIN,
    SIDE_REACH,
    SIGNATURE,
    has_same_size,
    log_radius,
    verified,
)
from hert.search.sameness.verdicts import Subject, Verdict, judge

if TYPE_CHECKING:
    from hert.search.index import Index

SLAB = 6  # reaches; parts with a slab between them share no candidates, so threads can take them at once
WIDENING, WIDEST = 100, 10  # a tolerance of 1% of a part's radius adds one reach
ROUNDING = 1e-4


@dataclass(frozen=True)
class Duplicate(Part):
    """How it is related to the first of its group."""

    relation: str  # identical, scaled, mirrored or unverified
    scale: float
    deviation: float | None  # the largest, in the first's millimetres


def find_duplicates(
    index: "Index",
    scaled: bool = False,
    mirrored: bool = False,
    tolerance: float | None = None,
    size_within: float | None = None,
) -> list[list[Duplicate]]:
    """Identical parts of one size. `size_within` admits scaled ones, up to so many per cent apart."""
    for name, value in ("tolerance", tolerance), ("size_within", size_within):
        if value is not None and not 0 <= value < np.inf:
            raise HertError(f"{name} is {value}, and must be a number from 0")
    span = np.log1p(size_within / 100) if size_within is not None else np.inf if scaled else 0
    groups = [
        [Duplicate(**vars(index.store.part(row)), **verdict._asdict()) for row, verdict in group]
        for group in _Grouping(index, span, mirrored, tolerance).groups()
    ]
    ordered = [[first, *sorted(rest, key=lambda part: part.path)] for first, *rest in groups]
    return sorted(ordered, key=lambda group: group[0].path)


class _Grouping:
    """`span` is the logarithm of the largest ratio of sizes in a group."""

    def __init__(self, index: "Index", span: float, mirrored: bool, tolerance: float | None) -> None:
        from scipy.spatial import KDTree

        self._index, self._span, self._mirrored, self._tolerance = index, span, mirrored, tolerance
        columns, rows = index.store.columns, index.store.file_rows
        self._rows = rows = rows[np.isfinite(columns["sketch"][rows]).any(axis=1)]
        sketches = columns["sketch"][rows]
        if np.isfinite(sketches[:, INVARIANTS]).all():
            shapes, sizes, reach = (
                sketches[:, INVARIANTS],
                log_radius(sketches, columns["area"][rows]),
                RADIUS_REACH,
            )
        else:  # an old index
            shapes, sizes, reach = sketches[:, SIGNATURE], np.log(columns["size"][rows, 0]), SIDE_REACH
        self._reaches = np.minimum(1 + WIDENING * (tolerance or 0) / np.exp(sizes), WIDEST)
        self._shares = np.log(columns["share"][rows]) / SHARE_MARGIN
        points = np.column_stack([sizes / (reach + span), shapes, self._shares])
        self._places = points[:, int(span == np.inf)]
        self._tree, self._free = KDTree(points), np.ones(len(rows), bool)

    def groups(self) -> Iterator[list[tuple[int, Verdict]]]:
        # Taking similar parts one after another finds their surfaces still in memory.
        steps = np.floor(self._places / self._reaches.max(initial=1))
        order = np.argsort(steps, kind="stable")
        slabs = np.split(order, np.flatnonzero(np.diff(steps[order] // SLAB)) + 1)
        for turn in slabs[::2], slabs[1::2]:
            for groups in ordered_map(self._groups_from, turn, self._index.threads):
                yield from groups

    def _groups_from(self, slab: np.ndarray) -> list[list[tuple[int, Verdict]]]:
        nearest = self._tree.query(self._tree.data[slab], [2], p=np.inf, distance_upper_bound=WIDEST)[0][:, 0]
        groups = (
            self._group_of(first) for first in slab[nearest <= self._reaches[slab]] if self._free[first]
        )
        return [group for group in groups if len(group) > 1]

    def _group_of(self, first: int) -> list[tuple[int, Verdict]]:
        self._free[first] = False
        places: dict[int, int] = {}
        subject = finest = Subject(self._index, row := int(self._rows[first]))
        group, low, high = [(row, Verdict("identical", 1.0, 0.0))], 0.0, 0.0
        options = self._tolerance, self._span > 0
        for row, other, verdict in verified(self._index, subject, self._near(first, places), *options):
            size = 0 if has_same_size(verdict) else np.log(verdict.scale)
            if max(high, size) - min(low, size) > self._span * (1 + ROUNDING):
                continue
            if verdict.relation == "mirrored" and not self._mirrored:
                continue
            # A coarse first part may pass for two finer ones that differ.
            if finest is not subject and not judge(finest, other, *options):
                continue
            if verdict.deviation and other.prepared.slack / verdict.scale < finest.prepared.slack / 2:
                finest = other
            self._free[places[row]], low, high = False, min(low, size), max(high, size)
            group.append((row, verdict))
        return group

    def _near(self, first: int, places: dict[int, int]) -> Iterator[int]:
        """The rows within reach that are in no group yet, nearest first. `places` gets their numbers here."""
        count, reach = 16, self._reaches[first]
        while True:
            near = self._tree.query(self._tree.data[first], count, p=np.inf, distance_upper_bound=reach)[1]
            near = near[near < len(self._rows)]
            for place in near[self._free[near] & (np.abs(self._shares[near] - self._shares[first]) <= 1)]:
                if (row := int(self._rows[place])) not in places:
                    places[row] = place
                    yield row
            if len(near) < count:
                return
            count *= 4
