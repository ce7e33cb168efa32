"""What each table holds, as plain text that HTML, Markdown and LaTeX then escape in their own ways."""

import math
from dataclasses import dataclass

import numpy as np

from hert.evaluation.comparison import DIRECTION, Comparison, Result
from hert.evaluation.names import AT_HEADLINE, HEADLINE, HELD_OUT, METRICS, PROTOCOLS, STANDARD
from hert.methods.table import MethodInfo

ABSENT = "n/a"
WITHIN_SPREAD = " ~"


@dataclass(frozen=True)
class Cell:
    text: str
    best: bool = False
    detail: str = ""  # for formats that can show more on request


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    header: list[str]
    rows: list[list[Cell]]
    text_columns: int  # the columns after these hold numbers


def saw_retrieval_set(info: MethodInfo, protocol: str) -> str:
    if not info.transductive:
        return "no"
    return "targets" if protocol == HELD_OUT else "yes"


def used_coarse(info: MethodInfo, comparison: Comparison) -> str:
    return "yes" if info.uses_coarse and comparison.has_coarse else "no"


def p_text(result: Result, at: int = AT_HEADLINE) -> str:
    """Rounded up where it is only a bound."""
    p_value = result.p_value[at]
    return f"< {math.ceil(p_value * 1e4) / 1e4:.4f}" if result.p_is_bound[at] else f"{p_value:.4f}"


def p_statement(result: Result, at: int = AT_HEADLINE) -> str:
    return f"p {'' if result.p_is_bound[at] else '= '}{p_text(result, at)}"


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
    best = np.max([DIRECTION * result.mean for result in comparison.results.values()], axis=0)
    others = [at for at in range(len(METRICS)) if at != AT_HEADLINE]
    splits = max(len(result.per_split) for result in comparison.results.values())
    rows = []
    for method, result in comparison.results.items():
        is_best = DIRECTION * result.mean == best
        row = {
            "method": Cell(comparison.label(method)),
            "role": Cell(result.info.role),
            "saw retrieval set": Cell(saw_retrieval_set(result.info, comparison.protocol)),
            "coarse labels": Cell(used_coarse(result.info, comparison)),
            HEADLINE: Cell(with_deviation(result), is_best[AT_HEADLINE]),
            "95% interval": Cell(_interval(result, AT_HEADLINE)),
        }
        if splits > 1:
            row["over splits"] = Cell(f"± {result.per_split[:, AT_HEADLINE].std(ddof=1):.3f}")
        if comparison.has_twins:
            row["without twins"] = Cell(_without_twins(result, AT_HEADLINE))
        rival = result.against[AT_HEADLINE]
        gain = signed(result.difference[AT_HEADLINE])
        gain += WITHIN_SPREAD * bool(comparison.within_spread(method)[AT_HEADLINE])
        test = {"against": comparison.label(rival), "gain": gain, "p": p_text(result)}
        row |= {column: Cell(ABSENT if rival == method else text) for column, text in test.items()}
        for at in others:
            row[METRICS[at]] = Cell(f"{result.mean[at]:.3f}", is_best[at], _detail(comparison, result, at))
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


def class_table(name: str, comparison: Comparison) -> Table:
    methods = [
        method for method, each in comparison.results.items() if each.info.role in ("method", "control")
    ]
    rows = []
    for fine, queries, scores in class_scores(comparison):
        best = max(scores[method] for method in methods)
        cells = [Cell(f"{scores[method]:.3f}", scores[method] == best) for method in methods]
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
            best = max(result.mean[AT_HEADLINE] for result in comparison.results.values())
            for method, result in comparison.results.items():
                uses = (saw_retrieval_set(result.info, STANDARD), "yes" if result.info.uses_coarse else "no")
                cells = scores.setdefault((method, comparison.name, comparison.label(method), *uses), {})
                cells[name] = Cell(with_deviation(result), result.mean[AT_HEADLINE] == best)
    rows = [
        [*map(Cell, labels), *(cells.get(name, Cell(ABSENT)) for name in sets)]
        for (_, *labels), cells in scores.items()
    ]
    header = ["features", "method", "saw retrieval set", "coarse labels", *sets]
    note = "Standard protocol; mean ± deviation over seeds."
    return Table(f"{HEADLINE} on every data set", note, header, rows, text_columns=4)


def with_deviation(result: Result, at: int = AT_HEADLINE) -> str:
    deviation = result.deviation
    return f"{result.mean[at]:.3f}" + ("" if deviation is None else f" ± {deviation[at]:.3f}")


def _interval(result: Result, at: int) -> str:
    return "[{:.3f}, {:.3f}]".format(*result.interval[:, at])


def _without_twins(result: Result, at: int) -> str:
    return ABSENT if np.isnan(result.without_twins[at]) else f"{result.without_twins[at]:.3f}"


def _detail(comparison: Comparison, result: Result, at: int) -> str:
    return (
        f"{with_deviation(result, at)} {_interval(result, at)}; {signed(result.difference[at])} "
        f"from {comparison.label(result.against[at])}, {p_statement(result, at)}"
    ) + f"; without twins {_without_twins(result, at)}" * bool(comparison.has_twins)
