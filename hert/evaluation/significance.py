"""Each method's scores in every run -> its means, its interval, and its test against another method."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hert.errors import HertError
from hert.evaluation.comparison import DIRECTION, Result
from hert.evaluation.names import METRICS
from hert.evaluation.statistics import bootstrap_interval, draws_for, holm, paired_p_value, run_noise
from hert.methods.table import MethodInfo


@dataclass(frozen=True)
class Runs:
    """One method's scores. Each list has an array for each split, whose first axis is the seed."""

    info: MethodInfo
    metrics: list[np.ndarray]  # seeds x queries x METRICS
    curves: list[np.ndarray]  # seeds x RECALL_LEVELS
    without_twins: list[np.ndarray]  # seeds x METRICS

    @cached_property
    def per_query(self) -> np.ndarray:
        return np.concatenate([split.mean(0) for split in self.metrics])

    @cached_property
    def means(self) -> np.ndarray:
        """Splits x seeds x METRICS."""
        return np.array([split.mean(1) for split in self.metrics])


class QueryObjects:
    """An object may be a query in several splits. It counts once, or more splits would seem more data."""

    def __init__(self, ids: np.ndarray | list[str], split_sizes: Sequence[int]) -> None:
        self._shares = np.repeat(1 / np.array(split_sizes), split_sizes)
        self._objects = np.unique(ids, return_inverse=True)[1]
        self.weights = np.bincount(self._objects, self._shares)

    def means(self, per_query: np.ndarray) -> np.ndarray:
        """Queries x columns -> objects x columns."""
        sums = [np.bincount(self._objects, self._shares * column) for column in per_query.T]
        return np.column_stack(sums) / self.weights[:, None]


def compare(
    runs: Mapping[str, Runs], ids: np.ndarray, baseline: str | None = None
) -> tuple[list[str], dict[str, Result]]:
    """The best control on each metric, and every method's result. `ids` name the rows of `per_query`."""
    controls = [name for name in runs if runs[name].info.role == "control"]
    if not controls:
        raise HertError("no control was fitted, and no table is written without one")
    winners = np.argmax([DIRECTION * runs[name].means.mean((0, 1)) for name in controls], axis=0)
    best = [controls[winner] for winner in winners]
    against = {name: [_rival(name, baseline or control, runs) for control in best] for name in runs}

    objects = QueryObjects(ids, [split.shape[1] for split in runs[controls[0]].metrics])
    weights = objects.weights
    draws = draws_for(len(weights))

    def noise(means: np.ndarray) -> np.ndarray:
        return run_noise(means.mean(0), means.mean(1), draws)

    def gap(name: str, at: int) -> np.ndarray:
        return runs[name].means[..., [at]] - runs[against[name][at]].means[..., [at]]

    # All methods share one set of random draws, which is most of the cost.
    scores = {name: objects.means(each.per_query) for name, each in runs.items()}
    tests = [(name, at) for name in runs for at in range(len(METRICS))]
    intervals = bootstrap_interval(
        np.hstack(list(scores.values())), weights, np.hstack([noise(each.means) for each in runs.values()])
    )
    p_values = paired_p_value(
        np.column_stack([scores[name][:, at] - scores[against[name][at]][:, at] for name, at in tests]),
        weights,
        np.hstack([noise(gap(*test)) for test in tests]),
    ).reshape(len(runs), -1)

    corrected, names, rivals = p_values.copy(), np.array(list(runs)), np.array(list(against.values()))
    for at in range(len(METRICS)):
        for rival in set(rivals[:, at]):
            family = (rivals[:, at] == rival) & (names != rival)
            corrected[family, at] = holm(p_values[family, at])

    return best, {
        name: Result(
            each.info,
            each.per_query,
            each.means.mean(0),
            each.means.mean(1),
            np.mean(each.without_twins, axis=(0, 1)),
            np.hsplit(intervals.clip(0, 1), len(runs))[row],
            against[name],
            np.array([gap(name, at).mean() for at in range(len(METRICS))]),
            corrected[row],
            p_values[row],
            p_values[row] < 1 / draws,
            np.mean(each.curves, axis=(0, 1)),
        )
        for row, (name, each) in enumerate(runs.items())
    }


def _rival(name: str, baseline: str, runs: Mapping[str, Runs]) -> str:
    """HERT's variants are tested against HERT, since they ask what each of its parts adds."""
    is_variant = runs[name].info.family == "hert" and name not in ("hert", baseline)
    return "hert" if is_variant and "hert" in runs else baseline
