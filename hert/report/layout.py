"""What each table holds, as plain text that HTML, Markdown and LaTeX then escape in their own ways."""

from dataclasses import dataclass

import numpy as np

from hert.evaluation.comparison import DIRECTION, Comparison, Result
from hert.evaluation.names import HELD_OUT, METRICS, PROTOCOLS, STANDARD
from hert.methods.table import describe
from hert.report.published import CAVEAT, PUBLISHED_METRICS, published

HEADLINE = "paper_map"  # the paper's own first column
AT_HEADLINE = METRICS.index(HEADLINE)
ABSENT = "n/a"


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


def saw_retrieval_set(method: str, protocol: str) -> str:
    if not describe(method).transductive:
        return "no"
    return "targets" if protocol == HELD_OUT else "yes"


def used_coarse(method: str, comparison: Comparison) -> str:
    return "yes" if describe(method).uses_coarse and comparison.has_coarse else "no"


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
    control = comparison.best_control[AT_HEADLINE]
    rows = []
    for method, result in comparison.results.items():
        is_best = DIRECTION * result.mean == best
        labels = (
            method,
            describe(method).role,
            saw_retrieval_set(method, comparison.protocol),
            used_coarse(method, comparison),
        )
        test = (f"{result.difference[AT_HEADLINE]:+.3f}", f"{result.p_value[AT_HEADLINE]:.4f}")
        rows.append(
            [
                *map(Cell, labels),
                Cell(_with_deviation(result, AT_HEADLINE), is_best[AT_HEADLINE]),
                Cell(_interval(result, AT_HEADLINE)),
                *map(Cell, (ABSENT, ABSENT) if method == control else test),
                *(
                    Cell(f"{result.mean[at]:.3f}", is_best[at], _detail(comparison, result, at))
                    for at in others
                ),
            ]
        )
    seeds = max(len(result.per_seed) for result in comparison.results.values())
    note = (
        f"{len(comparison.ids)} queries; "
        + (f"mean ± deviation over {seeds} seeds. " if seeds > 1 else "one seed. ")
        + f"Gain and p compare {HEADLINE} with the best control, {control}. Lower is better for ANMRR."
    )
    if comparison.left_out:
        note += f" Queries with no relevant target, which are not scored: {comparison.left_out}."
    header = ["method", "role", "saw retrieval set", "coarse labels", HEADLINE, "95% interval", "gain", "p"]
    title = f"{name}, {comparison.feature_set} features: {PROTOCOLS[comparison.protocol].lower()}"
    return Table(title, note, [*header, *(METRICS[at] for at in others)], rows, text_columns=4)


def published_table(name: str, preset: str | None, comparisons: list[Comparison]) -> Table | None:
    """The paper's figures beside ours, on the paper's backbones where those were built."""
    figures = published(preset)
    if not figures:
        return None
    standard = {each.feature_set: each for each in comparisons if each.protocol == STANDARD}
    comparison = standard.get("paper") or next(iter(standard.values()))
    rows = []
    for method, result in comparison.results.items():
        if method in figures or describe(method).role == "control":
            rows.append([Cell(method)])
            for metric in PUBLISHED_METRICS:
                theirs = f"{figures[method][metric]:.4f}" if method in figures else ABSENT
                rows[-1] += [Cell(f"{result.mean[METRICS.index(metric)]:.4f}"), Cell(theirs)]
    header = [f"{metric} {whose}" for metric in PUBLISHED_METRICS for whose in ("(ours)", "(published)")]
    title = f"{name}, {comparison.feature_set} features: beside the paper"
    return Table(title, CAVEAT, ["method", *header], rows, text_columns=1)


def class_table(name: str, comparison: Comparison) -> Table:
    methods = [method for method in comparison.results if describe(method).role in ("method", "control")]
    rows = []
    for fine, queries, scores in class_scores(comparison):
        best = max(scores[method] for method in methods)
        cells = [Cell(f"{scores[method]:.3f}", scores[method] == best) for method in methods]
        rows.append([Cell(fine), Cell(str(queries)), *cells])
    title = f"{name}, {comparison.feature_set} features: {HEADLINE} by class"
    return Table(title, "Standard protocol.", ["class", "queries", *methods], rows, text_columns=1)


def overview_table(sets: dict[str, list[Comparison]]) -> Table:
    """Every data set's headline score, side by side."""
    scores: dict[tuple[str, str], dict[str, Cell]] = {}
    for name, comparisons in sets.items():
        for comparison in (each for each in comparisons if each.protocol == STANDARD):
            best = max(result.mean[AT_HEADLINE] for result in comparison.results.values())
            for method, result in comparison.results.items():
                cell = Cell(_with_deviation(result, AT_HEADLINE), result.mean[AT_HEADLINE] == best)
                scores.setdefault((comparison.feature_set, method), {})[name] = cell
    rows = [
        [
            *map(Cell, (feature_set, method, saw_retrieval_set(method, STANDARD))),
            Cell("yes" if describe(method).uses_coarse else "no"),
            *(cells.get(name, Cell(ABSENT)) for name in sets),
        ]
        for (feature_set, method), cells in scores.items()
    ]
    header = ["features", "method", "saw retrieval set", "coarse labels", *sets]
    note = "Standard protocol; mean ± deviation over seeds."
    return Table(f"{HEADLINE} on every data set", note, header, rows, text_columns=4)


def _with_deviation(result: Result, at: int) -> str:
    deviation = result.deviation
    return f"{result.mean[at]:.3f}" + ("" if deviation is None else f" ± {deviation[at]:.3f}")


def _interval(result: Result, at: int) -> str:
    return "[{:.3f}, {:.3f}]".format(*result.interval[:, at])


def _detail(comparison: Comparison, result: Result, at: int) -> str:
    return (
        f"{_with_deviation(result, at)} {_interval(result, at)}; {result.difference[at]:+.3f} "
        f"from {comparison.best_control[at]}, p = {result.p_value[at]:.4f}"
    )
