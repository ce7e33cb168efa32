"""Which method is best, by how much, and whether that is significant, in words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hert.evaluation.comparison import Comparison
from hert.evaluation.names import AT_HEADLINE, PROTOCOLS, STANDARD
from hert.evaluation.standing import TIED, Standing, standing
from hert.report.layout import p_statement

MOST_NAMED = 3


@dataclass(frozen=True)
class Verdict:
    """On one feature set, under the standard protocol."""

    comparison: Comparison
    standing: Standing
    other_protocols: Sequence[Comparison] = ()

    @property
    def leaders(self) -> str:
        return self._names(self.standing.leaders)

    @property
    def one_seed(self) -> bool:
        """Whether a method that has randomness was fitted only once, so that no test covers it."""
        return any(each.info.seeded and each.deviation is None for each in self.comparison.results.values())

    @property
    def certain(self) -> bool:
        return self.standing.significant and not self.one_seed

    @property
    def outcome(self) -> str:
        if not self.standing.behind:
            return "Tie" if self.standing.leaders[1:] else "No rival"
        if not self.standing.significant:
            return "Not significant"
        return "Significant on one seed" if self.one_seed else "Significant"

    @property
    def lead(self) -> str:
        return self._lead(self.standing)

    def caveats(self) -> Iterator[str]:
        """What must be read together with the lead."""
        leaders, behind = self.standing.leaders, self.standing.behind
        if all(self.comparison.results[name].info.role == "control" for name in leaders):
            yield "The best score is a control's, so no method has helped."
        if not behind:
            return
        runner_up, *rest = behind
        if level := [name for name in rest if not behind[name].significant]:
            either = "" if behind[runner_up].significant else " either"
            yield f"Not clearly ahead of {self._names(level)}{either}."
        if self.comparison.within_spread(leaders[0], runner_up):
            yield "The lead is within the seeds' spread."
        for more, less in ((leaders[0], runner_up), (runner_up, leaders[0])):
            if extra := [given for given in self._given(more) if given not in self._given(less)]:
                yield f"Not like for like: of the two, only {self._names([more])} uses {' and '.join(extra)}."
        if self.one_seed:
            yield "One seed: another may change the order."

    def fair_contests(self) -> Iterator[str]:
        """The best among the methods that are given less than the leader, and its lead over its own kind."""
        leader, behind = self.standing.leaders[0], self.standing.behind
        peers = [name for name in behind if self._given(name) == self._given(leader)]
        if peers and peers[0] != next(iter(behind)):
            peer, gap = self._names(peers[:1]), behind[peers[0]]
            yield (
                f"Like for like, {self._names([leader])} is {_amount(gap.size)} ahead of {peer} "
                f"({p_statement(gap.p_value, gap.p_is_bound)}, {_word(gap.significant)})."
            )
        for given in self._given(leader):
            if rivals := [name for name in self.comparison.results if given not in self._given(name)]:
                among = standing(self.comparison, rivals)
                outcome = f"; {_word(among.significant)}" * bool(among.behind)
                yield (
                    f"Without {given}, the best is {self._names(among.leaders)}, at {among.score:.3f}: "
                    f"{self._lead(among)}{outcome}."
                )

    def other_leaders(self) -> Iterator[str]:
        """Where another way of scoring puts another method first."""
        results = self.comparison.results
        ways = {"Without twins": {name: each.without_twins for name, each in results.items()}}
        for other in self.other_protocols:
            way = f"Under the protocol “{PROTOCOLS[other.protocol]}”"
            ways[way] = {name: each.mean for name, each in other.results.items()}
        for way, means in ways.items():
            scores = {name: np.nan_to_num(mean[AT_HEADLINE]) for name, mean in means.items()}
            best = max(scores, key=scores.__getitem__)
            if all(scores[best] - scores[name] > TIED for name in self.standing.leaders):
                yield f"{way}, {self._names([best])} scores highest instead, at {scores[best]:.3f}."

    def _lead(self, among: Standing) -> str:
        if not among.behind:
            return "every method has this score" if among.leaders[1:] else "there is no other such method"
        runner_up, gap = next(iter(among.behind.items()))
        test = p_statement(gap.p_value, gap.p_is_bound)
        return f"{_amount(gap.size)} ahead of {self._names([runner_up])} ({test})"

    def _given(self, method: str) -> list[str]:
        uses = {
            "coarse labels": self.comparison.uses_coarse(method),
            "the retrieval set": self.comparison.results[method].info.transductive,
        }
        return [given for given, used in uses.items() if used]

    def _names(self, methods: Sequence[str]) -> str:
        return listed([self.comparison.label(name) for name in methods])


def verdicts(comparisons: Sequence[Comparison]) -> list[Verdict]:
    """One for each feature set, that with the best score first."""
    found = [
        Verdict(
            each,
            standing(each),
            [other for other in comparisons if other.feature_set == each.feature_set and other is not each],
        )
        for each in comparisons
        if each.protocol == STANDARD
    ]
    return sorted(found, key=lambda verdict: -verdict.standing.score)


def headline(verdicts: Sequence[Verdict]) -> str:
    """All of a data set's verdicts in one sentence. Methods are compared only on the same features."""
    first = verdicts[0]
    if any(each.standing.leaders != first.standing.leaders for each in verdicts):
        return "The leader depends on the features"
    tied = len(first.standing.leaders) > 1
    where = " on every feature set" * (len(verdicts) > 1)
    opening = f"{first.leaders} {'tie for first' if tied else 'scores highest'}{where}"
    clear = [f"“{each.comparison.name}”" for each in verdicts if each.standing.significant]
    if not first.standing.behind:
        return opening
    if not clear:
        return f"{opening}, {'not significantly ahead of the rest' if tied else 'but not significantly'}"
    if any(each.one_seed for each in verdicts):
        return f"{opening}, but on a single seed"
    if len(clear) < len(verdicts):
        return f"{opening}, but significantly only on {listed(clear)} features"
    if tied:
        return f"{opening}, significantly ahead of the rest"
    return f"{first.leaders} is best{where}, and significantly so"


def listed(names: Sequence[str]) -> str:
    *first, last = names if len(names) <= MOST_NAMED else [*names[:2], f"{len(names) - 2} more"]
    return f"{', '.join(first)} and {last}" if first else last


def _amount(size: float) -> str:
    return "under 0.001" if size < 0.0005 else f"{size:.3f}"


def _word(significant: bool) -> str:
    return "significant" if significant else "not significant"
