"""How far a mean over queries can be trusted. Each column of a queries x columns array is treated apart.

Seeds and splits add their own uncertainty, as `noise`: a row of `run_noise` for each draw.
"""

import numpy as np

SIGNIFICANCE = 0.05
DRAWS_AT_ONCE = 50  # bounds the memory when every object is a query


def draws_for(queries: int) -> int:
    """Fewer for large sets, where they take most of the time."""
    return 10_000 if queries <= 2000 else 2000


def run_noise(per_seed: np.ndarray, per_split: np.ndarray, draws: int) -> np.ndarray:
    """Draws x columns of how far the mean over these runs may lie from that over all seeds and splits.

    Each of the two adds its standard error times Student's t, which is wide where there are few runs.
    """
    random = np.random.default_rng(1)
    noise = np.zeros((draws, per_seed.shape[1]))
    for means in (per_seed, per_split):
        if len(means) > 1:
            noise += random.standard_t(len(means) - 1, (draws, 1)) * means.std(0, ddof=1) / len(means) ** 0.5
    return noise


def bootstrap_interval(
    scores: np.ndarray, weights: np.ndarray | None = None, noise: np.ndarray | float = 0
) -> np.ndarray:
    """2 x columns: the 2.5th and 97.5th percentiles of the mean, over queries drawn with replacement."""
    random, queries = np.random.default_rng(0), len(scores)
    means = []
    for _ in range(draws_for(queries) // DRAWS_AT_ONCE):
        drawn = random.integers(queries, size=(DRAWS_AT_ONCE, queries))
        counts = np.array([np.bincount(row, minlength=queries) for row in drawn], float)
        counts *= 1 if weights is None else weights
        means.append(counts @ scores / counts.sum(1, keepdims=True))
    return np.percentile(np.concatenate(means) + noise, [2.5, 97.5], axis=0)


def paired_p_value(
    differences: np.ndarray, weights: np.ndarray | None = None, noise: np.ndarray | float = 0
) -> np.ndarray:
    """Fisher's randomisation test, two-sided.

    p = (1 + the draws of random signs s with |mean s_q d_q + noise| >= |mean d_q|) / (1 + draws)
    """
    random, queries = np.random.default_rng(0), len(differences)
    weights = np.ones(queries) if weights is None else weights
    shares = differences * (weights / weights.sum())[:, None]
    means = [
        random.choice([-1.0, 1.0], size=(DRAWS_AT_ONCE, queries)) @ shares
        for _ in range(draws_for(queries) // DRAWS_AT_ONCE)
    ]
    observed = np.abs(shares.sum(0)) - 1e-12  # so that rounding does not hide an equal mean
    return (1 + (np.abs(np.concatenate(means) + noise) >= observed).sum(0)) / (1 + draws_for(queries))


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's correction, after which the chance of any false finding among these tests is at most p."""
    order = np.argsort(p_values, kind="stable")
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1)
