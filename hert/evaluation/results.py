"""One data set's fits -> its scores."""

import platform
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hert.evaluation.cautions import cautions, closed_classes
from hert.evaluation.comparison import Comparison, write_comparisons
from hert.evaluation.fits import Fits
from hert.evaluation.names import METRICS, RECALL_LEVELS, STANDARD
from hert.evaluation.outside import read_for_scoring
from hert.evaluation.scoring import score, score_without_twins
from hert.evaluation.significance import Runs, compare
from hert.evaluation.twins import count_twins
from hert.methods.table import MethodInfo
from hert.progress import progress
from hert.storage.atomic import write_json
from hert.storage.digests import digest_of
from hert.storage.features import FeatureTable
from hert.storage.hdf5 import create_hdf5, open_hdf5
from hert.storage.sheets import write_sheet
from hert.version import VERSION

PACKAGES = ("torch", "numpy", "transformers", "bpy", "open3d", "open3d-cpu", "snakemake", "dvc")
BY_SEED = ("metrics", "curves", "without_twins")  # the arrays of Runs


class SplitFiles(NamedTuple):
    features: Path
    fits: Sequence[Path]  # one for each family of methods


def evaluate(
    files: Mapping[str, Sequence[SplitFiles]],
    out: Path,
    baseline: str | None = None,
    checkpoints: Path | None = None,
) -> None:
    """Write metrics.json, pr.csv, scores.h5 and provenance.json, given each feature set's splits.

    Methods whose scores are in the folder `checkpoints` are not scored again.
    """
    comparisons: list[Comparison] = []
    models: dict[str, Any] = {}
    for name, splits in files.items():
        tables, fits = [read_for_scoring(s.features) for s in splits], [Fits(s.fits) for s in splits]
        comparisons += _comparisons(name, tables, fits, baseline, checkpoints)
        models |= tables[0].models
    for caution in cautions(tables[0], {each.protocol: each.left_out for each in comparisons}):
        print(caution, file=sys.stderr)
    standard = {each.name: each.results for each in comparisons if each.protocol == STANDARD}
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
    write_json(out / "provenance.json", provenance(models, fits[0].methods))


def provenance(backbones: Mapping[str, Any], methods: Mapping[str, MethodInfo]) -> dict[str, Any]:
    """What a colleague needs in order to know that they have the same code and models."""
    packages = {"hert": VERSION, "Python": platform.python_version()}
    for package in PACKAGES:
        with suppress(PackageNotFoundError):
            packages[package] = version(package)
    versions = {name: {"version": info.version} for name, info in methods.items()}
    return {"packages": packages, "backbones": backbones, "methods": versions}


def _comparisons(
    feature_set: str,
    tables: list[FeatureTable],
    fits: list[Fits],
    baseline: str | None,
    checkpoints: Path | None,
) -> Iterator[Comparison]:
    has_twins = [bool(count_twins(table)) for table in tables]

    def by_seed(protocol: str, method: str, split: int) -> dict[str, np.ndarray]:
        kept = checkpoints and checkpoints / f"{digest_of(feature_set, protocol, method, split)}.h5"
        if kept and kept.exists():
            with open_hdf5(kept) as file:
                return {name: array[()] for name, array in file.items()}
        seeds, table = [], tables[split]
        for embedding in fits[split].embeddings(method, protocol):
            scores = score(embedding, table, protocol)
            distinct = score_without_twins(embedding, table, protocol) if has_twins[split] else None
            means = scores.metrics.mean(0) if distinct is None else distinct
            seeds.append((scores.metrics, scores.curve.mean(0), means))
        arrays = {name: np.array([seed[at] for seed in seeds]) for at, name in enumerate(BY_SEED)}
        arrays |= {"queries": scores.queries, "left_out": np.array(scores.left_out)}
        if kept:
            with create_hdf5(kept) as file:
                file.update(arrays)
        return arrays

    methods = fits[0].methods
    for protocol in fits[0].protocols:
        runs = {}
        for method in progress(methods, f"scoring {feature_set}, {protocol}", len(methods)):
            splits = [by_seed(protocol, method, split) for split in range(len(tables))]
            columns = ([split[name] for split in splits] for name in BY_SEED)
            runs[method] = Runs(methods[method], *columns)
        queries = [table[split["queries"]] for table, split in zip(tables, splits, strict=True)]
        ids = np.concatenate([each.id for each in queries])
        yield Comparison(
            feature_set,
            protocol,
            bool((tables[0].coarse != "").any()),
            int(sum(split["left_out"] for split in splits)),
            ids.tolist(),
            np.concatenate([each.fine for each in queries]).tolist(),
            *compare(runs, ids, baseline),
            closed_set=bool(closed_classes(tables[0])),
            has_twins=any(has_twins),
            split_sizes=[len(each.id) for each in queries],
        )
