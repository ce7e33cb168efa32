"""Retrieval metrics from the ranks r_1 < ... < r_G at which a query finds its relevant targets.

Where similarities tie, a score is its expected value over all orders of the tied targets.
"""

from functools import cache

import numpy as np

from hert.evaluation.names import METRICS
from hert.evaluation.ranking import Ranks, break_ties

CUTOFF = 100
TIE_DRAWS = 256
IDEAL_GAIN = np.append(0, np.cumsum(1 / np.log2(np.arange(CUTOFF) + 2)))  # of so many hits at the top


def query_metrics(ranks: Ranks, most_relevant: int) -> tuple[np.ndarray, np.ndarray]:
    """Queries x METRICS, and queries x 11: the highest precision at a recall of at least 0, 0.1, ..., 1.

    map = mean_i(i / r_i), and paper_map = mean_i(max_{j >= i} j / r_j).
    DCG = sum of 1 / log2(r_i + 1) over r_i <= 100. ndcg divides it by the DCG of min(G, 100) relevant
    targets at the top, and paper_ndcg by that of 100.
    recall, first_tier and second_tier are the share of the r_i within 100, G and 2 G.
    Both ANMRRs depend on `most_relevant`, the largest G of any query.
    """
    relevant = ranks.above.shape[1]
    first, last = np.minimum(ranks.above, CUTOFF), np.minimum(ranks.above + ranks.tied, CUTOFF)
    gain = ((IDEAL_GAIN[last] - IDEAL_GAIN[first]) / ranks.tied).sum(1)
    window = min(4 * relevant, 2 * most_relevant)
    average_precision = _precision(ranks).mean(1)
    interpolated, raised_by = _interpolated_precision(ranks)
    values = {
        "map": average_precision,
        "ndcg": np.minimum(gain / IDEAL_GAIN[min(relevant, CUTOFF)], 1),
        "recall": _within(ranks, CUTOFF).mean(1),
        "anmrr": _normalised_rank(ranks, last=window, penalty=1.25 * window),
        "nn": _within(ranks, 1).sum(1),
        "first_tier": _within(ranks, relevant).mean(1),
        "second_tier": _within(ranks, 2 * relevant).mean(1),
        "paper_map": average_precision + raised_by,
        "paper_ndcg": gain / IDEAL_GAIN[-1],
        "paper_anmrr": _normalised_rank(ranks, last=relevant, penalty=window + 1),
    }
    needed = (np.arange(11) * relevant + 9) // 10  # in whole numbers, since 3 * 0.1 is more than 3 / 10
    return np.column_stack([values[name] for name in METRICS]), interpolated[:, np.maximum(needed, 1) - 1]


def _within(ranks: Ranks, last: int) -> np.ndarray:
    """The chance that each relevant target has this rank or a better one."""
    return np.clip((last - ranks.above) / ranks.tied, 0, 1)


def _precision(ranks: Ranks) -> np.ndarray:
    """Each place further down a tie adds `slope` relevant targets before it, on average."""
    if ranks.tied.max() == 1:
        return (ranks.relevant_above + 1) / (ranks.above + 1)
    ends = ranks.above + ranks.tied
    harmonic = _harmonic_numbers(int(ends.max()).bit_length())
    reciprocal = (harmonic[ends] - harmonic[ranks.above]) / ranks.tied  # the mean of 1 / rank
    slope = (ranks.relevant_tied - 1) / np.maximum(ranks.tied - 1, 1)
    return np.minimum(slope + (ranks.relevant_above + 1 - slope * (ranks.above + 1)) * reciprocal, 1)


@cache
def _harmonic_numbers(bits: int) -> np.ndarray:
    return np.append(0, np.cumsum(1 / np.arange(1, 2**bits)))


def _interpolated_precision(ranks: Ranks) -> tuple[np.ndarray, np.ndarray]:
    """max_{j >= i} j / r_j, and each query's mean of how far that lies above i / r_i.

    The expected value of a maximum has no closed form, so ties are put in seeded random orders.
    """

    def interpolate(rising: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        precision = np.arange(1, rising.shape[1] + 1) / rising
        highest = np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1]
        return highest, (highest - precision).mean(1)

    highest, raised_by = interpolate(ranks.above + 1)
    for query in np.flatnonzero(ranks.tied.max(1) > 1):
        # Large float32 rankings are full of small ties, whose order hardly moves a mean over many ranks.
        draws = 2 if highest.shape[1] > 100 and ranks.tied[query].max() < 8 else TIE_DRAWS
        drawn = break_ties(ranks.above[query], ranks.tied[query], ranks.relevant_tied[query], draws)
        highest[query], raised_by[query] = (values.mean(0) for values in interpolate(np.sort(drawn)))
    return highest, raised_by


def _normalised_rank(ranks: Ranks, last: int, penalty: float) -> np.ndarray:
    """(mean rank - (G + 1) / 2) / (penalty - (G + 1) / 2), where a rank past `last` counts as `penalty`."""
    best, chance = (ranks.above.shape[1] + 1) / 2, _within(ranks, last)
    rank = chance * (ranks.above + (chance * ranks.tied + 1) / 2) + (1 - chance) * penalty
    return (rank.mean(1) - best) / (penalty - best)
