"""Where the relevant targets rank. Only they are sorted; all others are counted into the gaps between."""

import numpy as np
from numba import njit

BINS_PER_RELEVANT = 16


def relevant_ranks(similarity: np.ndarray, relevant: np.ndarray) -> np.ndarray:
    """The rising ranks of the columns `relevant` (ascending) in each row. Ties go to the earlier column.

    A similarity of -inf takes a target out of a row's ranking; every row must lose equally many.
    """
    values = similarity[:, relevant]
    order = np.argsort(-values, axis=1, kind="stable")[:, : np.isfinite(values[0]).sum()]
    ranked = np.take_along_axis(values, order, axis=1).astype(np.float64, order="C")
    counts = np.zeros((len(order), order.shape[1] + 1), np.int64)
    starts = np.empty(BINS_PER_RELEVANT * order.shape[1] + 2, np.int32)
    _count_into_gaps(similarity, ranked, np.ascontiguousarray(relevant[order]), starts, counts)
    return counts[:, :-1].cumsum(axis=1)


@njit(cache=True, nogil=True)
def _count_into_gaps(
    similarity: np.ndarray, ranked: np.ndarray, columns: np.ndarray, starts: np.ndarray, counts: np.ndarray
) -> None:
    """counts[q, i] = how many targets come after exactly i of the relevant ones.

    `starts` bins the range of the relevant similarities, which leaves most targets nothing to search.
    """
    for query in range(len(similarity)):
        values = ranked[query]
        top, bottom = values[0], values[-1]
        scale = (len(starts) - 2) / (top - bottom + 1e-200)
        starts[:] = 0
        for value in values:
            starts[int((top - value) * scale) + 1] += 1
        for index in range(1, len(starts)):
            starts[index] += starts[index - 1]
        for target in range(similarity.shape[1]):
            value = similarity[query, target]
            if value < bottom:
                continue
            index = int(max(top - value, 0.0) * scale)
            low, high = starts[index], starts[index + 1]
            while low < high:
                middle = (low + high) // 2
                if values[middle] > value or (values[middle] == value and columns[query, middle] < target):
                    low = middle + 1
                else:
                    high = middle
            counts[query, low] += 1
