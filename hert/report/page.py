"""One data set's report: a single HTML file."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hert.evaluation.cautions import cautions
from hert.evaluation.comparison import Comparison, read_comparisons
from hert.evaluation.fits import Fits
from hert.evaluation.names import HEADLINE, PROTOCOLS, STANDARD
from hert.evaluation.outside import read_for_scoring
from hert.evaluation.results import SplitFiles
from hert.evaluation.twins import count_twins
from hert.report import charts, layout
from hert.report.examples import Example, best_and_worst
from hert.report.findings import findings, too_few_seeds
from hert.report.html import render
from hert.report.published import published_tables
from hert.storage.atomic import write_text
from hert.storage.entries import SPLITS
from hert.storage.features import FeatureTable
from hert.storage.rows import Rows


@dataclass(frozen=True)
class Section:
    """All that the report shows of one feature set."""

    name: str
    findings: list[str]
    scores: dict[str, layout.Table]  # by protocol
    classes: layout.Table
    precision: list[charts.Chart]
    maps: list[charts.Chart]
    training: list[charts.Chart]
    examples: dict[str, dict[str, list[Example]]]  # by method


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
) -> None:
    """Write the page `out`, beside what `evaluate` made of `files`. Pictures are of the first split."""
    comparisons = read_comparisons(out.with_name("scores.h5"))
    labels = {feature_set: read_for_scoring(splits[0].features) for feature_set, splits in files.items()}
    sections = [
        _section(
            name,
            {each.protocol: each for each in comparisons if each.feature_set == feature_set},
            labels[feature_set],
            Fits(splits[0].fits),
            shapes,
        )
        for feature_set, splits in files.items()
    ]
    feature_set, table = next(iter(labels.items()))  # every feature set describes the same objects
    twins = [count_twins(read_for_scoring(split.features)) for split in files[feature_set]]
    left_out = {each.protocol: each.left_out for each in comparisons}
    page = render(
        "report.html",
        name=name,
        objects={split: int((table.split == split).sum()) for split in SPLITS},
        classes={
            "seen": len(set(table.fine[table.split == "train"])),
            "unseen": len(set(table.fine[table.split != "train"]) - {""}),
            "coarse": len(set(table.coarse) - {""}),
        },
        cautions=list(dict.fromkeys([*notes, *cautions(table, left_out), *too_few_seeds(comparisons[0])])),
        twins={kind: [split.get(kind, 0) for split in twins] for counts in twins for kind in counts},
        sections=sections,
        protocols=PROTOCOLS,
        beside_paper=published_tables(name, preset, comparisons, notes),
        headline=HEADLINE,
        labelling=labelling,
        rejected=rejected,
        settings=json.dumps(settings, indent=2, ensure_ascii=False, default=str),
        provenance=json.loads(out.with_name("provenance.json").read_bytes()),
    )
    write_text(out, page)


def _section(
    name: str, by_protocol: dict[str, Comparison], table: FeatureTable, fits: Fits, shapes: Rows | None
) -> Section:
    standard = by_protocol[STANDARD]
    # The pictures are of the first seed, and of methods chosen by role, never by score.
    main = [method for method, info in fits.methods.items() if info.role == "method"] or [*fits.methods][:1]
    pictured = [method for method in fits.methods if method in (*main, "cosine")]
    embeddings = {method: next(fits.embeddings(method)) for method in pictured}
    maps = (
        charts.embedding_map(f"{standard.name} features: {standard.label(method)}", embedding, table)
        for method, embedding in embeddings.items()
    )
    return Section(
        standard.name,
        list(findings(standard)),
        {protocol: layout.score_table(name, comparison) for protocol, comparison in by_protocol.items()},
        layout.class_table(name, standard),
        charts.precision_charts(standard),
        [chart for chart in maps if chart],
        [
            chart
            for method in fits.methods
            for chart in charts.training_charts(standard.label(method), fits.losses(method))
        ],
        {standard.label(method): best_and_worst(embeddings[method], table, shapes) for method in main},
    )
