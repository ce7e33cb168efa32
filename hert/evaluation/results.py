"""One data set's fits -> its scores."""

import sys
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path

from hert.evaluation.cautions import cautions
from hert.evaluation.comparison import Comparison, compare, write_comparisons
from hert.evaluation.fits import Fits
from hert.evaluation.names import METRICS, RECALL_LEVELS, STANDARD
from hert.evaluation.scoring import QueryScores, score
from hert.progress import progress
from hert.storage.atomic import write_json
from hert.storage.features import FeatureTable, read_labels
from hert.storage.hdf5 import create_hdf5, open_hdf5
from hert.storage.sheets import write_sheet


def evaluate(runs: dict[str, tuple[Path, list[Path]]], out: Path, checkpoints: Path | None = None) -> None:
    """Write metrics.json, pr.csv and scores.h5. `runs` is feature set -> (features, its families' files).

    Methods whose scores are in the folder `checkpoints` are not scored again.
    """
    labels = {name: read_labels(features) for name, (features, _) in runs.items()}
    comparisons = [
        each for name in runs for each in _comparisons(name, labels[name], Fits(runs[name][1]), checkpoints)
    ]
    left_out = {each.protocol: each.left_out for each in comparisons}
    for caution in cautions(next(iter(labels.values())), left_out):
        print(caution, file=sys.stderr)
    standard = {each.feature_set: each.results for each in comparisons if each.protocol == STANDARD}
    write_comparisons(out / "scores.h5", comparisons)
    write_sheet(
        out / "pr.csv",
        ("curve", "recall", "precision"),
        (
            (f"{feature_set}/{method}", recall, round(precision, 6))
            for feature_set, results in standard.items()
            for method, result in results.items()
            for recall, precision in zip(RECALL_LEVELS, result.curve.tolist(), strict=True)
        ),
    )
    means = {
        feature_set: {
            method: dict(zip(METRICS, result.mean.tolist(), strict=True))
            for method, result in results.items()
        }
        for feature_set, results in standard.items()
    }
    write_json(out / "metrics.json", means)


def _comparisons(
    feature_set: str, table: FeatureTable, fits: Fits, checkpoints: Path | None
) -> Iterator[Comparison]:
    def by_seed(protocol: str, method: str) -> list[QueryScores]:
        kept = checkpoints and checkpoints / f"{feature_set}-{protocol}-{method}.h5"
        if kept and kept.exists():
            with open_hdf5(kept) as file:
                return [
                    QueryScores(*row)
                    for row in zip(*(file[f.name][()] for f in fields(QueryScores)), strict=True)
                ]
        seeds = [score(embedding, table, protocol) for embedding in fits.embeddings(method, protocol)]
        if kept:
            with create_hdf5(kept) as file:
                file.update({f.name: [getattr(seed, f.name) for seed in seeds] for f in fields(QueryScores)})
        return seeds

    for protocol in fits.protocols:
        scores = {
            method: by_seed(protocol, method)
            for method in progress(fits.methods, f"scoring {feature_set}, {protocol}", len(fits.methods))
        }
        first = scores[fits.methods[0]][0]
        yield Comparison(
            feature_set,
            protocol,
            bool((table.coarse != "").any()),
            first.left_out,
            table.id[first.queries].tolist(),
            table.fine[first.queries].tolist(),
            *compare(scores),
        )
