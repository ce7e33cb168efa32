"""How far a mean over queries can be trusted. Each column of a queries x columns array is treated apart."""

import numpy as np

DRAWS = 2000
DRAWS_AT_ONCE = 50  # bounds the memory when every object is a query


def bootstrap_interval(scores: np.ndarray) -> np.ndarray:
    """2 x columns: the 2.5th and 97.5th percentiles of the mean, over queries drawn with replacement."""
    random, queries = np.random.default_rng(0), len(scores)
    means = []
    for _ in range(DRAWS // DRAWS_AT_ONCE):
        drawn = random.integers(queries, size=(DRAWS_AT_ONCE, queries))
        means.append(
            np.array([np.bincount(row, minlength=queries) for row in drawn], float) @ scores / queries
        )
    return np.percentile(np.concatenate(means), [2.5, 97.5], axis=0)


def paired_p_value(differences: np.ndarray) -> np.ndarray:
    """Fisher's randomisation test, two-sided.

    p = (1 + the draws of random signs s with |sum s_q d_q| >= |sum d_q|) / (1 + draws)
    """
    random = np.random.default_rng(0)
    observed = np.abs(differences.sum(0)) - 1e-9  # so that rounding does not hide an equal sum
    as_large = np.zeros(differences.shape[1])
    for _ in range(DRAWS // DRAWS_AT_ONCE):
        signs = random.choice([-1.0, 1.0], size=(DRAWS_AT_ONCE, len(differences)))
        as_large += (np.abs(signs @ differences) >= observed).sum(0)
    return (1 + as_large) / (1 + DRAWS)
