"""Retrieval metrics from the ranks at which a query finds its relevant targets.

`ranks` is queries x G: each row holds the rising ranks r_1 < ... < r_G, counted from 1.
"""

import numpy as np

from hert.evaluation.names import METRICS

CUTOFF = 100


def query_metrics(ranks: np.ndarray, most_relevant: int) -> np.ndarray:
    """Queries x METRICS. `most_relevant` is the largest G of any query, which both ANMRRs depend on.

    map = mean_i(i / r_i), and paper_map = mean_i(max_{j >= i} j / r_j).
    DCG = sum of 1 / log2(r_i + 1) over r_i <= 100. ndcg divides it by the DCG of min(G, 100) relevant
    targets at the top, and paper_ndcg by that of 100.
    recall, first_tier and second_tier are the share of the r_i within 100, G and 2 G.
    """
    relevant = ranks.shape[1]
    gain = np.where(ranks <= CUTOFF, 1 / np.log2(ranks + 1), 0).sum(1)
    ideal = np.cumsum(1 / np.log2(np.arange(CUTOFF) + 2))
    window = min(4 * relevant, 2 * most_relevant)
    values = {
        "map": _precision(ranks).mean(1),
        "ndcg": gain / ideal[min(relevant, CUTOFF) - 1],
        "recall": (ranks <= CUTOFF).mean(1),
        "anmrr": _normalised_rank(ranks, last=window, penalty=1.25 * window),
        "nn": ranks[:, 0] == 1,
        "first_tier": (ranks <= relevant).mean(1),
        "second_tier": (ranks <= 2 * relevant).mean(1),
        "paper_map": _interpolated_precision(ranks).mean(1),
        "paper_ndcg": gain / ideal[-1],
        "paper_anmrr": _normalised_rank(ranks, last=relevant, penalty=window + 1),
    }
    return np.column_stack([values[name] for name in METRICS])


def precision_curve(ranks: np.ndarray) -> np.ndarray:
    """Queries x 11: the highest precision at a recall of at least 0, 0.1, ..., 1."""
    # In whole numbers, since 3 * 0.1 is more than 3 / 10 in floating point.
    needed = (np.arange(11) * ranks.shape[1] + 9) // 10
    return _interpolated_precision(ranks)[:, np.maximum(needed, 1) - 1]


def _precision(ranks: np.ndarray) -> np.ndarray:
    return np.arange(1, ranks.shape[1] + 1) / ranks


def _interpolated_precision(ranks: np.ndarray) -> np.ndarray:
    return np.maximum.accumulate(_precision(ranks)[:, ::-1], axis=1)[:, ::-1]


def _normalised_rank(ranks: np.ndarray, last: int, penalty: float) -> np.ndarray:
    """(mean rank - (G + 1) / 2) / (penalty - (G + 1) / 2), where a rank past `last` counts as `penalty`."""
    best = (ranks.shape[1] + 1) / 2
    return (np.where(ranks <= last, ranks, penalty).mean(1) - best) / (penalty - best)
