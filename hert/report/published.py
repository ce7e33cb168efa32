"""Our scores beside published ones: the paper's Tables 1, 2 and 4, and later open-set results."""

from pathlib import Path

from hert.evaluation.comparison import Comparison
from hert.evaluation.names import HEADLINE, METRICS, STANDARD
from hert.report.layout import ABSENT, Cell, Table, with_deviation
from hert.storage.sheets import read_sheet

PUBLISHED_METRICS = ("paper_map", "recall", "paper_ndcg", "paper_anmrr")
PAPER_NOTE = (
    "Published figures are from Xu et al. (NeurIPS 2024), on another draw of the objects and with the "
    "authors' own features and coarse labels, none of which were released."
)
LATER_NOTE = (
    "No row uses coarse labels. Published figures are self-reported, and are on the full open set, "
    "with their authors' own features."
)


def published(preset: str | None, kind: str) -> dict[str, dict[str, float]]:
    """Method -> metric -> figure, of the "paper" or of "later" ones. Empty for any other data set."""
    return {
        row["method"]: {metric: float(row[metric]) for metric in PUBLISHED_METRICS if row[metric]}
        for row in read_sheet(Path(__file__).with_name("published.csv"))
        if (row["preset"], row["kind"]) == (preset, kind)
    }


def published_tables(
    name: str, preset: str | None, comparisons: list[Comparison], notes: list[str]
) -> list[Table]:
    """`notes` say how the data set falls short of the whole, which every such table must repeat."""
    if not (figures := published(preset, "paper")):
        return []
    standard = {each.feature_set: each for each in comparisons if each.protocol == STANDARD}
    comparison = standard.get("paper") or next(iter(standard.values()))
    rows = []
    for method, result in comparison.results.items():
        if method in figures or result.info.role == "control":
            rows.append([Cell(method, method=method)])
            for metric in PUBLISHED_METRICS:
                theirs = f"{figures[method][metric]:.4f}" if method in figures else ABSENT
                rows[-1] += [Cell(f"{result.mean[METRICS.index(metric)]:.4f}"), Cell(theirs)]
    header = [f"{metric} {whose}" for metric in PUBLISHED_METRICS for whose in ("(ours)", "(published)")]

    open_rows = [
        [each.label(method), f"measured here, {each.name} features", with_deviation(result)]
        for each in standard.values()
        for method, result in each.results.items()
        if not result.info.uses_coarse
    ] + [
        [method, "self-reported, on the full set", f"{theirs[HEADLINE]:.3f}"]
        for method, theirs in published(preset, "later").items()
    ]
    return [
        Table(
            f"{name}, {comparison.name} features: beside the paper",
            " ".join([PAPER_NOTE, *notes]),
            ["method", *header],
            rows,
            text_columns=1,
        ),
        Table(
            f"{name}: beside published open-set methods",
            " ".join([LATER_NOTE, *notes]),
            ["method", "source", HEADLINE],
            [list(map(Cell, row)) for row in open_rows],
            text_columns=2,
        ),
    ]
