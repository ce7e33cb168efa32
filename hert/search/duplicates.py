"""Groups of parts with one shape, and one size."""

from collections.abc import Iterable, Iterator

import numpy as np

from hert.datasets.twins import find_twins
from hert.search.copies import SHARE_MARGIN
from hert.search.selection import ROUNDING

SAME_SIZE = 1.0  # per cent; circles of 24 sides or more lose less of their diameter


def find_duplicates(
    signatures: np.ndarray, shares: np.ndarray, sizes: np.ndarray, size_within: float | None
) -> list[list[int]]:
    """A plate of six and the single part have one signature, and are told apart by their shares."""
    groups = _split(find_twins(signatures), shares, 1 + SHARE_MARGIN)
    if size_within is not None:
        groups = _split(groups, sizes, 1 + size_within / 100 + ROUNDING)
    return sorted(groups)


def _split(groups: Iterable[list[int]], values: np.ndarray, ratio: float) -> Iterator[list[int]]:
    """Runs of two or more rows of a group, whose largest value is at most `ratio` times the smallest."""
    for group in groups:
        rows = np.array(group)[np.argsort(values[group], kind="stable")]
        ordered, start = values[rows], 0
        while start < len(rows):
            end = int(np.searchsorted(ordered, ordered[start] * ratio, side="right"))
            if end - start > 1:
                yield sorted(rows[start:end].tolist())
            start = end
