"""The tables of all data sets, as Markdown, LaTeX and CSV."""

import math
from collections.abc import Iterator
from pathlib import Path

from hert.evaluation.comparison import Comparison, read_comparisons
from hert.evaluation.names import HEADLINE, METRICS, STANDARD
from hert.report import layout, markup
from hert.report.overview import write_overview
from hert.report.published import published, published_tables
from hert.storage.atomic import write_text
from hert.storage.layout import OVERVIEW
from hert.storage.sheets import write_sheet

COLUMNS = (
    *("dataset", "source", "features", "protocol", "method", "role", "saw_retrieval_set", "coarse_labels"),
    *("class", "queries", "seeds", "metric", "mean", "deviation", "low", "high"),
    *("best_control", "difference", "p", "against", "p_uncorrected", "p_is_bound", "within_seed_spread"),
    *("splits", "split_deviation", "without_twins", "name"),
)


def write_tables(
    sets: dict[str, Path], out: Path, presets: dict[str, str | None], notes: dict[str, list[str]]
) -> None:
    """Write tables.{md,tex,csv} and the overview into `out`, from each data set's scores.h5."""
    scores = {name: read_comparisons(path) for name, path in sets.items()}
    write_overview(scores, notes, out / Path(OVERVIEW).name)
    tables = [layout.overview_table(scores)]
    records: list[dict[str, object]] = []
    for name, comparisons in scores.items():
        tables += [layout.score_table(name, each) for each in comparisons]
        tables += published_tables(name, presets.get(name), comparisons, notes.get(name, []))
        tables += [layout.class_table(name, each) for each in comparisons if each.protocol == STANDARD]
        records += ({"dataset": name} | record for each in comparisons for record in _measured(each))
        records += ({"dataset": name} | record for record in _published(presets.get(name)))
    write_text(out / "tables.md", "\n".join(map(markup.markdown, tables)))
    write_text(out / "tables.tex", "\n".join([markup.LATEX_PREAMBLE, *map(markup.latex, tables)]))
    cells = ([record.get(column, "") for column in COLUMNS] for record in records)
    write_sheet(
        out / "tables.csv",
        COLUMNS,
        ([round(c, 6) + 0 if isinstance(c, float) else c for c in row] for row in cells),  # + 0: no -0.0
    )


def _measured(comparison: Comparison) -> Iterator[dict[str, object]]:
    by_class = layout.class_scores(comparison) if comparison.protocol == STANDARD else []
    for method, result in comparison.results.items():
        shared: dict[str, object] = {
            "source": "measured",
            "features": comparison.name,
            "protocol": comparison.protocol,
            "method": method,
            "role": result.info.role,
            "saw_retrieval_set": layout.saw_retrieval_set(result.info, comparison.protocol),
            "coarse_labels": layout.yes_or_no(comparison.uses_coarse(method)),
            "seeds": len(result.per_seed),
            "splits": len(result.per_split),
            "name": comparison.label(method),
        }
        repeated = len(result.per_split) > 1
        for at, metric in enumerate(METRICS):
            yield shared | {
                "queries": len(comparison.ids),
                "metric": metric,
                "mean": result.mean[at],
                "deviation": "" if result.deviation is None else result.deviation[at],
                "low": result.interval[0, at],
                "high": result.interval[1, at],
                "best_control": comparison.best_control[at],
                "difference": result.difference[at],
                "p": result.p_value[at],
                "against": result.against[at],
                "p_uncorrected": result.p_uncorrected[at],
                "p_is_bound": layout.yes_or_no(result.p_is_bound[at]),
                "within_seed_spread": layout.yes_or_no(
                    comparison.within_spread(method, result.against[at], at)
                ),
                "split_deviation": result.per_split[:, at].std(ddof=1) if repeated else "",
                "without_twins": "" if math.isnan(result.without_twins[at]) else result.without_twins[at],
            }
        for fine, queries, scores in by_class:
            yield shared | {
                "class": fine,
                "queries": queries,
                "metric": HEADLINE,
                "mean": scores[method],
            }


def _published(preset: str | None) -> Iterator[dict[str, object]]:
    sources = {
        "paper": "published, on another draw",
        "later": "published, self-reported on the full open set",
    }
    for kind, source in sources.items():
        for method, figures in published(preset, kind).items():
            for metric, value in figures.items():
                yield {"source": source, "method": method, "metric": metric, "mean": value}
