"""Whether a part is close to a query, or merely the nearest that the index has.

Scores cannot tell: hert_plus stretches whatever differences the index holds, so its cosines mean something
else in each index. Closeness is judged on the backbones' own features, against a bar that the index sets.
"""

from collections.abc import Mapping

import numpy as np

from hert.methods.plus.formulas import unit

SAMPLE = 1024  # parts enough to set the bar
CENTRING = (
    0.7  # of the mean; with all of it gone, the bolts in an index of bolts would have nothing in common
)
VARIANT = (
    0.95  # a neighbour so alike is a duplicate or a variant, and says nothing of a new part's neighbours
)
LONELY = 0.25  # the share of the index's own parts whose nearest is below the bar
LOWEST, HIGHEST = 0.55, 0.7  # of the bar: an index may hold no two parts of a kind, or parts of one kind only

Features = Mapping[str, np.ndarray]  # by backbone


def sampled(count: int) -> np.ndarray:
    """The places of the parts to calibrate on, among so many."""
    return np.sort(np.random.default_rng(0).choice(count, min(count, SAMPLE), replace=False))


def calibrate(sample: Features) -> np.ndarray:
    """One array to store with a fit: the bar, and then the centre of each backbone's features."""
    # Less is taken from a handful of parts, whose mean is mostly themselves.
    centres = [CENTRING * unit(sample[name]).sum(axis=0) / (len(sample[name]) + 2) for name in sorted(sample)]
    points = _place(sample, np.concatenate(centres))
    cosines = points @ points.T
    nearest = cosines.max(axis=1, where=cosines < VARIANT, initial=-1)
    return np.concatenate([[np.quantile(nearest, LONELY).clip(LOWEST, HIGHEST)], *centres], dtype=np.float32)


def are_close(calibration: np.ndarray, query: Features, parts: Features) -> np.ndarray:
    """A truth for each row of `parts`; or a row of them, if `query` has rows too."""
    bar, centre = calibration[0], calibration[1:]
    return _place(parts, centre) @ _place(query, centre).T >= bar


def _place(features: Features, centre: np.ndarray) -> np.ndarray:
    """Unit vectors, whose dot product is the mean of the backbones' centred cosines."""
    each = [features[name] for name in sorted(features)]
    centres = np.split(centre, np.cumsum([values.shape[-1] for values in each[:-1]], dtype=int))
    return unit(np.hstack([unit(unit(values) - mean) for values, mean in zip(each, centres, strict=True)]))
