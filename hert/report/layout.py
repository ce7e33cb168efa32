"""What each table holds, as plain text that HTML, Markdown and LaTeX then escape in their own ways."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from hert.evaluation.comparison import DIRECTION, Comparison, Result
from hert.evaluation.names import AT_HEADLINE, HEADLINE, HELD_OUT, METRICS, PROTOCOLS, STANDARD
from hert.evaluation.standing import TIED, Standing
from hert.methods.table import MethodInfo

ABSENT = "n/a"
WITHIN_SPREAD = " ~"


@dataclass(frozen=True)
class Cell:
    text: str
    best: bool = False
    details: tuple[str, ...] = ()  # for formats that can show more on request
    method: str = ""  # the one that it names, so that a page can show its look


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    header: list[str]
    rows: list[list[Cell]]
    text_columns: int  # the columns after these hold numbers

    def picked(self, columns: Iterable[int]) -> "Table":
        """For a page, which keeps the first column in view and so wants the numbers next to it."""
        columns = list(columns)
        rows = [[row[at] for at in columns] for row in self.rows]
        return replace(self, header=[self.header[at] for at in columns], rows=rows, text_columns=1)


def saw_retrieval_set(info: MethodInfo, protocol: str) -> str:
    if not info.transductive:
        return "no"
    return "targets" if protocol == HELD_OUT else "yes"


def yes_or_no(answer: object) -> str:
    return "yes" if answer else "no"


def p_text(p_value: float, is_bound: bool) -> str:
    """Rounded up where it is only a bound."""
    return f"< {math.ceil(p_value * 1e4) / 1e4:.4f}" if is_bound else f"{p_value:.4f}"


def p_statement(p_value: float, is_bound: bool) -> str:
    return f"p {'' if is_bound else '= '}{p_text(p_value, is_bound)}"


def signed(difference: float) -> str:
    return f"{difference:+z.3f}"


def class_scores(comparison: Comparison) -> list[tuple[str, int, dict[str, float]]]:
    """For each fine class: its name, its number of queries, and each method's headline score."""
    names, which, counts = np.unique(comparison.classes, return_inverse=True, return_counts=True)
    means = {
        method: np.bincount(which, result.per_query[:, AT_HEADLINE]) / counts
        for method, result in comparison.results.items()
    }
    return [
        (str(name), int(count), {method: float(values[at]) for method, values in means.items()})
        for at, (name, count) in enumerate(zip(names, counts, strict=True))
    ]


def score_table(name: str, comparison: Comparison) -> Table:
    best = _is_best([DIRECTION * result.mean for result in comparison.results.values()])
    others = [at for at in range(len(METRICS)) if at != AT_HEADLINE]
    splits = max(len(result.per_split) for result in comparison.results.values())
    rows = []
    for (method, result), is_best in zip(comparison.results.items(), best, strict=True):
        row = {
            "method": _name(comparison, method),
            **_uses(comparison, method),
            HEADLINE: Cell(with_deviation(result), is_best[AT_HEADLINE]),
            "95% interval": Cell(_interval(result, AT_HEADLINE)),
        }
        if splits > 1:
            row["over splits"] = Cell(f"± {result.per_split[:, AT_HEADLINE].std(ddof=1):.3f}")
        if comparison.has_twins:
            row["without twins"] = Cell(_without_twins(result, AT_HEADLINE))
        rival = result.against[AT_HEADLINE]
        test = {
            "against": comparison.label(rival),
            "gain": _gain(comparison, method, AT_HEADLINE),
            "p": p_text(result.p_value[AT_HEADLINE], result.p_is_bound[AT_HEADLINE]),
        }
        row |= {column: Cell(ABSENT if rival == method else text) for column, text in test.items()}
        for at in others:
            row[METRICS[at]] = Cell(f"{result.mean[at]:.3f}", is_best[at], _details(comparison, method, at))
        rows.append(row)

    seeds = max(len(result.per_seed) for result in comparison.results.values())
    note = (
        f"{len(comparison.ids)} queries"
        + (f" in {splits} splits; " if splits > 1 else "; ")
        + (f"mean ± deviation over {seeds} seeds. " if seeds > 1 else "one seed. ")
        + f"The interval and p are of {HEADLINE}, and cover queries"
        + ("" if seeds == 1 else ", seeds" if splits > 1 else " and seeds")
        + (" and splits. " if splits > 1 else ". ")
        + "p is corrected by Holm's method for the number of tests against that method. "
        + f"{WITHIN_SPREAD.strip()} marks a gain within the seeds' spread. " * (seeds > 1)
        + "Lower is better for ANMRR."
    )
    if comparison.left_out:
        note += f" Queries with no relevant target, which are not scored: {comparison.left_out}."
    title = f"{name}, {comparison.name} features: {PROTOCOLS[comparison.protocol].lower()}"
    return Table(title, note, list(rows[0]), [list(row.values()) for row in rows], text_columns=4)


def ranking_table(comparison: Comparison, standing: Standing) -> Table:
    rows = []
    for method in standing.order:
        result, gap = comparison.results[method], standing.behind.get(method)
        within_spread = comparison.within_spread(method, standing.leaders[0])
        rows.append(
            {
                "method": _name(comparison, method),
                HEADLINE: Cell(with_deviation(result), best=not gap),
                "behind": Cell(f"{gap.size:.3f}" + WITHIN_SPREAD * within_spread if gap else "best"),
                "p": Cell(p_text(gap.p_value, gap.p_is_bound) if gap else ABSENT),
                "clearly behind": Cell(yes_or_no(gap.significant) if gap else ABSENT),
                "95% interval": Cell(_interval(result, AT_HEADLINE)),
                **_uses(comparison, method),
            }
        )
    note = f"p is of the gap to the best, multiplied by the number of its rivals ({len(rows) - 1})."
    title = f"{comparison.name} features: ranking"
    return Table(title, note, list(rows[0]), [list(row.values()) for row in rows], text_columns=1)


def split_table(comparison: Comparison, order: list[str]) -> Table:
    scores = np.array([comparison.results[method].per_split[:, AT_HEADLINE] for method in order])
    rows = [
        [_name(comparison, method), *map(Cell, map("{:.3f}".format, row), best)]
        for method, row, best in zip(order, scores, _is_best(scores), strict=True)
    ]
    header = ["method", *(f"split {number + 1}" for number in range(scores.shape[1]))]
    note = f"Queries in each: {', '.join(map(str, comparison.split_sizes))}."
    return Table(f"{comparison.name} features: {HEADLINE} by split", note, header, rows, text_columns=1)


def class_table(name: str, comparison: Comparison) -> Table:
    """Of the main methods, the controls and the best."""
    results = comparison.results
    leader = max(results, key=lambda method: results[method].mean[AT_HEADLINE])
    methods = [each for each in results if each == leader or results[each].info.role in ("method", "control")]
    rows = []
    for fine, queries, scores in class_scores(comparison):
        row = [scores[method] for method in methods]
        cells = map(Cell, map("{:.3f}".format, row), _is_best(row))
        rows.append([Cell(fine), Cell(str(queries)), *cells])
    title = f"{name}, {comparison.name} features: {HEADLINE} by class"
    return Table(
        title,
        "Standard protocol.",
        ["class", "queries", *map(comparison.label, methods)],
        rows,
        text_columns=1,
    )


def overview_table(sets: dict[str, list[Comparison]]) -> Table:
    """Every data set's headline score, side by side."""
    scores: dict[tuple[str, ...], dict[str, Cell]] = {}
    for name, comparisons in sets.items():
        for comparison in (each for each in comparisons if each.protocol == STANDARD):
            best = _is_best([result.mean[AT_HEADLINE] for result in comparison.results.values()])
            for (method, result), is_best in zip(comparison.results.items(), best, strict=True):
                uses = (saw_retrieval_set(result.info, STANDARD), yes_or_no(result.info.uses_coarse))
                cells = scores.setdefault((method, comparison.name, comparison.label(method), *uses), {})
                cells[name] = Cell(with_deviation(result), is_best)
    rows = [
        [
            *(Cell(features), Cell(label, method=method), *map(Cell, uses)),
            *(cells.get(name, Cell(ABSENT)) for name in sets),
        ]
        for (method, features, label, *uses), cells in scores.items()
    ]
    header = ["features", "method", "saw retrieval set", "coarse labels", *sets]
    note = "Standard protocol; mean ± deviation over seeds."
    return Table(f"{HEADLINE} on every data set", note, header, rows, text_columns=4)


def with_deviation(result: Result, at: int = AT_HEADLINE) -> str:
    deviation = result.deviation
    return f"{result.mean[at]:.3f}" + ("" if deviation is None else f" ± {deviation[at]:.3f}")


def _is_best(scores: ArrayLike) -> np.ndarray:
    """Along the first axis."""
    return np.max(scores, axis=0) - scores < TIED


def _name(comparison: Comparison, method: str) -> Cell:
    return Cell(comparison.label(method), method=method)


def _uses(comparison: Comparison, method: str) -> dict[str, Cell]:
    info = comparison.results[method].info
    return {
        "role": Cell(info.role),
        "saw retrieval set": Cell(saw_retrieval_set(info, comparison.protocol)),
        "coarse labels": Cell(yes_or_no(comparison.uses_coarse(method))),
    }


def _gain(comparison: Comparison, method: str, at: int) -> str:
    result = comparison.results[method]
    return signed(result.difference[at]) + WITHIN_SPREAD * comparison.within_spread(
        method, result.against[at], at
    )


def _interval(result: Result, at: int) -> str:
    return "[{:.3f}, {:.3f}]".format(*result.interval[:, at])


def _without_twins(result: Result, at: int) -> str:
    return ABSENT if np.isnan(result.without_twins[at]) else f"{result.without_twins[at]:.3f}"


def _details(comparison: Comparison, method: str, at: int) -> tuple[str, ...]:
    result = comparison.results[method]
    lines = [] if result.deviation is None else [f"± {result.deviation[at]:.3f}"]
    lines.append(_interval(result, at))
    if result.against[at] != method:
        lines += [
            f"against {comparison.label(result.against[at])}",
            f"{_gain(comparison, method, at)}, {p_statement(result.p_value[at], result.p_is_bound[at])}",
        ]
    if comparison.has_twins:
        lines.append(f"without twins {_without_twins(result, at)}")
    return tuple(lines)
