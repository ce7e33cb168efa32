"""What each part of hert_plus adds: the table of docs/hert_plus.md, with a column for each features file.

python -m benchmarks.plus_parts data/so-psb/features/foundation.h5 ...
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from hert.compute import Compute
from hert.evaluation.fitting import fit_once
from hert.evaluation.names import HELD_OUT, LEAVE_ONE_OUT, STANDARD
from hert.evaluation.scoring import score
from hert.methods.settings import HertPlusSettings
from hert.methods.task import Run
from hert.storage.features import FeatureTable, read_features

BARE = HertPlusSettings(
    weigh_modalities=False, seen_classes=False, self_training=False, coarse_weight=0, diffusion=0
)
ADDED = {
    "+ modality weights": "weigh_modalities",
    "+ metric from the seen classes": "seen_classes",
    "+ self-training": "self_training",
    "+ coarse labels": "coarse_weight",
    "+ diffusion: **hert_plus**": "diffusion",
}


def paper_map(table: FeatureTable, settings: HertPlusSettings | None, protocol: str = LEAVE_ONE_OUT) -> float:
    """Of hert_plus, or of `cosine` without settings."""
    run = Run(0, settings, Compute.choose("cpu"))
    embedding, _ = fit_once(table, "hert_plus" if settings else "cosine", run, protocol)
    return score(embedding, table, protocol).means()["paper_map"]


def mislabelled(table: FeatureTable) -> FeatureTable:
    """One object in ten gets another coarse class."""
    random = np.random.default_rng(0)
    names, labels = np.unique(table.coarse, return_inverse=True)
    wrong = random.permutation(len(labels))[: len(labels) // 10]
    labels[wrong] += random.integers(1, len(names), len(wrong))
    return replace(table, coarse=names[labels % len(names)])


def column(table: FeatureTable) -> Iterator[tuple[str, float]]:
    yield "`cosine`", paper_map(table, None)
    yield "centred and damped", paper_map(table, BARE)
    settings, full = BARE, HertPlusSettings()
    for row, name in ADDED.items():
        settings = replace(settings, **{name: getattr(full, name)})
        yield row, paper_map(table, settings)
    yield "without self-training", paper_map(table, replace(full, self_training=False))
    yield "without coarse labels", paper_map(table, replace(full, coarse_weight=0))
    yield "one coarse label in ten wrong", paper_map(mislabelled(table), full)
    yield "the same, all believed", paper_map(mislabelled(table), replace(full, coarse_doubt=0))
    yield "queries against targets", paper_map(table, full, STANDARD)
    yield "the same, queries one at a time", paper_map(table, full, HELD_OUT)


if __name__ == "__main__":
    columns = [dict(column(read_features(Path(path)))) for path in sys.argv[1:]]
    print("| |", " | ".join(sys.argv[1:]), "|\n|" + "---|" * (1 + len(columns)))
    for row in columns[0]:
        print(f"| {row} |", " | ".join(f"{scores[row]:.3f}" for scores in columns), "|")
