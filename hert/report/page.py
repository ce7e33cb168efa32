"""One data set's report: a single HTML file."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hert.evaluation.cautions import cautions
from hert.evaluation.comparison import Comparison, read_comparisons
from hert.evaluation.fits import Fits
from hert.evaluation.names import AT_HEADLINE, HEADLINE, PROTOCOLS
from hert.evaluation.outside import read_for_scoring
from hert.evaluation.results import SplitFiles
from hert.evaluation.twins import count_twins
from hert.report import charts, layout
from hert.report.drawing import Drawing
from hert.report.examples import Example, best_and_worst, examples_figure
from hert.report.findings import findings, too_few_seeds
from hert.report.html import image_uri, render
from hert.report.layout import Cell, Table
from hert.report.looks import Look, method_looks
from hert.report.published import published_tables
from hert.report.verdict import Verdict, headline, verdicts
from hert.storage.atomic import write_text
from hert.storage.entries import SPLITS
from hert.storage.features import FeatureTable
from hert.storage.rows import Rows


@dataclass(frozen=True)
class Section:
    """All that the report shows of one feature set."""

    name: str
    verdict: Verdict
    ranking: Table
    ranking_chart: Drawing
    baseline: str
    findings: list[str]
    scores: dict[str, tuple[Table, Table]]  # by protocol: the headline metric with its test, and the others
    splits: Table
    classes: Table
    precision: list[Drawing]
    maps: list[Drawing]
    training: list[Drawing]
    examples: dict[str, dict[str, list[Example]]]  # by method, the best first


def write_report(
    name: str,
    preset: str | None,
    files: Mapping[str, Sequence[SplitFiles]],
    shapes: Rows | None,
    labelling: str,
    notes: list[str],
    rejected: dict[str, str],
    settings: dict[str, Any],
    out: Path,
    baseline: str | None = None,
    tuning: Sequence[Table] = (),
) -> None:
    """Write the page `out`, beside what `evaluate` made of `files`. Pictures are of the first split."""
    comparisons = read_comparisons(out.with_name("scores.h5"))
    found, looks = verdicts(comparisons), method_looks(comparisons[0].results)
    # Every feature set describes the same objects, in the same order.
    splits = [read_for_scoring(split.features) for split in next(iter(files.values()))]
    table, left_out = splits[0], {each.protocol: each.left_out for each in comparisons}
    sections = [
        _section(name, each, table, Fits(files[each.comparison.feature_set][0].fits), shapes, looks, baseline)
        for each in found
    ]
    page = render(
        "report.html",
        name=name,
        objects={split: int((table.split == split).sum()) for split in SPLITS},
        classes={
            "seen": len(set(table.fine[table.split == "train"])),
            "unseen": len(set(table.fine[table.split != "train"]) - {""}),
            "coarse": len(set(table.coarse) - {""}),
        },
        headline=headline(found),
        cautions=list(dict.fromkeys([*notes, *cautions(table, left_out), *too_few_seeds(comparisons[0])])),
        sections=sections,
        looks=looks,
        image_uri=image_uri,
        examples_figure=examples_figure,
        split_count=len(splits),
        twins=_twin_table(splits),
        tuning=tuning,
        baseline_is_chosen=bool(baseline),
        protocols=PROTOCOLS,
        beside_paper=published_tables(name, preset, comparisons, notes),
        metric=HEADLINE,
        labelling=labelling,
        rejected=rejected,
        settings=json.dumps(settings, indent=2, ensure_ascii=False, default=str),
        provenance=json.loads(out.with_name("provenance.json").read_bytes()),
    )
    write_text(out, page)


def _section(
    name: str,
    verdict: Verdict,
    table: FeatureTable,
    fits: Fits,
    shapes: Rows | None,
    looks: dict[str, Look],
    baseline: str | None,
) -> Section:
    standard, order = verdict.comparison, verdict.standing.order
    titles = {method: f"{standard.name} features: {standard.label(method)}" for method in order}
    main = [method for method in order if method == order[0] or fits.methods[method].role == "method"]
    embeddings = {method: next(fits.embeddings(method)) for method in order if method in (*main, "cosine")}
    maps = (charts.embedding_map(f"{titles[each]}, t-SNE", embeddings[each], table) for each in embeddings)
    return Section(
        standard.name,
        verdict,
        layout.ranking_table(standard, verdict.standing),
        charts.ranking_chart(standard, order, looks),
        standard.label(baseline or standard.best_control[AT_HEADLINE]),
        list(findings(standard)),
        {each.protocol: _score_tables(name, each) for each in (standard, *verdict.other_protocols)},
        layout.split_table(standard, order),
        layout.class_table(name, standard),
        [*charts.precision_charts(standard, order, looks), *charts.precision_panels(standard, order, looks)],
        [chart for chart in maps if chart],
        [
            chart
            for method in fits.methods
            for chart in charts.training_charts(titles[method], looks[method], fits.losses(method))
        ],
        {method: best_and_worst(standard, method, embeddings[method], table, shapes) for method in main},
    )


def _score_tables(name: str, comparison: Comparison) -> tuple[Table, Table]:
    table = layout.score_table(name, comparison)
    texts, others = table.text_columns, table.header.index("p") + 1
    return (
        table.picked([0, *range(texts, others), *range(1, texts)]),
        table.picked([0, *range(others, len(table.header))]),
    )


def _twin_table(splits: list[FeatureTable]) -> Table:
    counts = [count_twins(split) for split in splits]
    rows = [
        [Cell(kind), *(Cell(str(split.get(kind, 0))) for split in counts)]
        for kind in dict.fromkeys(kind for split in counts for kind in split)
    ]
    return Table("Twins", "", ["objects", *(f"split {number + 1}" for number in range(len(splits)))], rows, 1)
