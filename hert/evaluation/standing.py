"""Which method has the best headline score, and whether each of the others is clearly behind it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from hert.evaluation.comparison import Comparison
from hert.evaluation.names import AT_HEADLINE
from hert.evaluation.significance import QueryObjects
from hert.evaluation.statistics import SIGNIFICANCE, draws_for, paired_p_value, run_noise

TIED = 1e-9  # means that are closer than this differ by rounding alone


@dataclass(frozen=True)
class Gap:
    """How far one method is behind the best."""

    size: float
    p_value: float
    p_is_bound: bool

    @property
    def significant(self) -> bool:
        return self.p_value < SIGNIFICANCE


@dataclass(frozen=True)
class Standing:
    leaders: list[str]  # several if they tie
    score: float
    behind: dict[str, Gap]  # the runner-up first

    @property
    def order(self) -> list[str]:
        return [*self.leaders, *self.behind]

    @property
    def significant(self) -> bool:
        """Beating the runner-up is not enough: a method further down may vary more, and so be in reach."""
        return bool(self.behind) and all(gap.significant for gap in self.behind.values())


def standing(comparison: Comparison, among: Iterable[str] | None = None) -> Standing:
    """Of all the methods, unless some are named.

    Any of a method's rivals might have come out on top and been tested against it. So each p is multiplied
    by their number (Bonferroni), and the truly best method is called clearly behind with a chance of at
    most p. Holm's steps would not do here, since the leader is picked by its score.
    """
    means = {name: float(comparison.results[name].mean[AT_HEADLINE]) for name in among or comparison.results}
    best = max(means.values())
    leaders = [name for name in means if best - means[name] < TIED]
    others = sorted((name for name in means if name not in leaders), key=lambda name: -means[name])
    if not others:
        return Standing(leaders, best, {})

    def gaps(rows: str) -> np.ndarray:
        """A column for each pair of a leader and another. An unseeded method's one row serves every seed."""
        scores = {name: getattr(comparison.results[name], rows)[:, AT_HEADLINE] for name in means}
        pairs = (scores[leader] - scores[other] for leader in leaders for other in others)
        return np.column_stack(np.broadcast_arrays(*pairs))

    objects = QueryObjects(comparison.ids, comparison.split_sizes)
    draws = draws_for(len(objects.weights))
    noise = run_noise(gaps("per_seed"), gaps("per_split"), draws)
    p_values = paired_p_value(objects.means(gaps("per_query")), objects.weights, noise)
    behind = {
        name: Gap(best - means[name], min(1, p_value * (len(means) - 1)), p_value < 1 / draws)
        for name, p_value in zip(others, p_values.reshape(len(leaders), -1).max(0).tolist(), strict=True)
    }
    return Standing(leaders, best, behind)
