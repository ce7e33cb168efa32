"""Where the relevant targets rank. Only they are sorted; all others are counted into the gaps between."""

from dataclasses import dataclass

import numpy as np
from numba import njit

BINS_PER_RELEVANT = 16


@dataclass(frozen=True)
class Ranks:
    """Queries x G arrays, with a column for each relevant target, the most similar first.

    A target that ties with others is equally likely to have any rank from `above` + 1 to `above` + `tied`.
    """

    above: np.ndarray  # the targets that surely come before it
    tied: np.ndarray  # the targets in its tie, itself included
    relevant_above: np.ndarray  # how many of each of those two are relevant
    relevant_tied: np.ndarray


def relevant_ranks(similarity: np.ndarray, relevant: np.ndarray) -> Ranks:
    """The ranks of the columns `relevant` in each row.

    A similarity of -inf takes a target out of a row's ranking; every row must lose equally many.
    """
    values = similarity[:, relevant]
    ranked = np.ascontiguousarray(-np.sort(-values)[:, : np.isfinite(values[0]).sum()], np.float64)
    ranks = np.empty((4, *ranked.shape), np.int64)
    _count_into_gaps(similarity, ranked, ranks)
    return Ranks(*ranks)


@njit(cache=True, nogil=True)
def _count_into_gaps(similarity: np.ndarray, ranked: np.ndarray, ranks: np.ndarray) -> None:
    """Fill `ranks` with the fields of Ranks, given the relevant similarities in falling order."""
    relevant = ranked.shape[1]
    # The range of the relevant similarities is cut into bins, so that most targets need no search.
    starts = np.empty(BINS_PER_RELEVANT * relevant + 2, np.int32)
    for query in range(len(similarity)):
        values = ranked[query]
        top, bottom = values[0], values[-1]
        scale = (len(starts) - 2) / (top - bottom + 1e-200)
        starts[:] = 0
        for value in values:
            starts[int((top - value) * scale) + 1] += 1
        for index in range(1, len(starts)):
            starts[index] += starts[index - 1]

        # Targets just above the i-th relevant one are counted at [i, 0], and those equal to it at [i, 1].
        counts = np.zeros((relevant, 2), np.int64)
        for value in similarity[query]:
            if value < bottom:
                continue
            index = int(max(top - value, 0.0) * scale)
            low, high = starts[index], starts[index + 1]
            while low < high:
                middle = (low + high) // 2
                if values[middle] > value:
                    low = middle + 1
                else:
                    high = middle
            counts[low, int(values[low] == value)] += 1

        above = first = 0
        while first < relevant:
            end = first + 1
            while end < relevant and values[end] == values[first]:
                end += 1
            above, tied = above + counts[first, 0], counts[first, 1]
            for at in range(first, end):
                if tied == end - first:  # all are relevant, so their order changes no score
                    ranks[:, query, at] = (above + at - first, 1, at, 1)
                else:
                    ranks[:, query, at] = (above, tied, first, end - first)
            above, first = above + tied, end


@njit(cache=True, nogil=True)
def break_ties(above: np.ndarray, tied: np.ndarray, relevant_tied: np.ndarray, draws: int) -> np.ndarray:
    """Draws x G ranks of one query, with its ties in random orders that depend on these counts alone."""
    np.random.seed(0)  # Numba's own generator, not NumPy's
    drawn = np.empty((draws, len(above)), np.int64)
    taken = np.zeros(tied.max(), np.bool_)
    for draw in range(draws):
        first = 0
        while first < len(above):
            places = drawn[draw, first : first + relevant_tied[first]]
            for at in range(len(places)):  # Floyd's way to draw distinct places
                last = tied[first] - len(places) + at
                place = np.random.randint(last + 1) if last else 0
                places[at] = last if taken[place] else place
                taken[places[at]] = True
            taken[places] = False
            places += above[first] + 1
            first += len(places)
    return drawn
