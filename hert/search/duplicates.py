"""Groups of parts with one shape, and optionally one size."""

from collections.abc import Iterator

import numpy as np

from hert.datasets.twins import find_twins
from hert.search.selection import ROUNDING


def find_duplicates(signatures: np.ndarray, sizes: np.ndarray, size_within: float | None) -> list[list[int]]:
    groups = find_twins(signatures)
    if size_within is None:
        return groups
    ratio = 1 + size_within / 100 + ROUNDING
    return sorted(part for group in groups for part in _by_size(group, sizes, ratio) if len(part) > 1)


def _by_size(group: list[int], sizes: np.ndarray, ratio: float) -> Iterator[list[int]]:
    """Runs whose largest member is at most `ratio` times the smallest."""
    rows = np.array(group)[np.argsort(sizes[group], kind="stable")]
    ordered, start = sizes[rows], 0
    while start < len(rows):
        end = int(np.searchsorted(ordered, ordered[start] * ratio, side="right"))
        yield sorted(rows[start:end].tolist())
        start = end
