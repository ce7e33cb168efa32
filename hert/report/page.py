"""One data set's report: a single HTML file."""

import json
import platform
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from hert.evaluation.cautions import cautions
from hert.evaluation.comparison import Comparison, read_comparisons
from hert.evaluation.fits import Fits
from hert.evaluation.names import PROTOCOLS, STANDARD
from hert.methods.table import describe
from hert.report import charts, layout
from hert.report.examples import Example, best_and_worst
from hert.report.findings import findings
from hert.report.html import render
from hert.storage.atomic import write_text
from hert.storage.entries import SPLITS
from hert.storage.features import FeatureTable, read_labels
from hert.storage.rows import Rows

PACKAGES = ("hert", "torch", "numpy", "transformers", "bpy", "open3d-cpu", "snakemake", "dvc")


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
    scores: Path,
    runs: dict[str, tuple[Path, list[Path]]],
    shapes: Rows | None,
    labelling: str,
    rejected: dict[str, str],
    settings: dict[str, Any],
    out: Path,
) -> None:
    """Write the page `out` from the scores.h5 that `evaluate` made of `runs`."""
    comparisons = read_comparisons(scores)
    labels = {feature_set: read_labels(features) for feature_set, (features, _) in runs.items()}
    sections = [
        _section(
            name,
            {each.protocol: each for each in comparisons if each.feature_set == feature_set},
            labels[feature_set],
            Fits(families),
            shapes,
        )
        for feature_set, (_, families) in runs.items()
    ]
    table = next(iter(labels.values()))  # every feature set describes the same objects
    page = render(
        "report.html",
        name=name,
        objects={split: int((table.split == split).sum()) for split in SPLITS},
        classes={
            "seen": len(set(table.fine[table.split == "train"])),
            "unseen": len(set(table.fine[table.split != "train"]) - {""}),
            "coarse": len(set(table.coarse) - {""}),
        },
        cautions=list(cautions(table, {each.protocol: each.left_out for each in comparisons})),
        sections=sections,
        protocols=PROTOCOLS,
        beside_paper=layout.published_table(name, preset, comparisons),
        headline=layout.HEADLINE,
        labelling=labelling,
        rejected=rejected,
        settings=json.dumps(settings, indent=2, ensure_ascii=False, default=str),
        versions=_versions(),
    )
    write_text(out, page)


def _section(
    name: str, by_protocol: dict[str, Comparison], table: FeatureTable, fits: Fits, shapes: Rows | None
) -> Section:
    standard = by_protocol[STANDARD]
    # The pictures are of the first seed, and of methods chosen by role, never by score.
    main = [method for method in fits.methods if describe(method).role == "method"] or fits.methods[:1]
    pictured = [method for method in fits.methods if method in (*main, "cosine")]
    embeddings = {method: next(fits.embeddings(method)) for method in pictured}
    maps = (
        charts.embedding_map(f"{standard.feature_set} features: {method}", embedding, table)
        for method, embedding in embeddings.items()
    )
    return Section(
        standard.feature_set,
        list(findings(standard)),
        {protocol: layout.score_table(name, comparison) for protocol, comparison in by_protocol.items()},
        layout.class_table(name, standard),
        charts.precision_charts(standard),
        [chart for chart in maps if chart],
        [chart for method in fits.methods for chart in charts.training_charts(method, fits.losses(method))],
        {method: best_and_worst(embeddings[method], table, shapes) for method in main},
    )


def _versions() -> dict[str, str]:
    versions = {"Python": platform.python_version()}
    for package in PACKAGES:
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return versions
