"""How well search tells that nothing is close: the table of docs/queries.md, a column for each features file.

python -m benchmarks.closeness [--million] data/so-psb/features/foundation.h5 ...

A cell gives how often nothing was close, for queries whose class was left out of the index / is in it.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from hert.compute import Compute
from hert.methods.plus.formulas import unit
from hert.methods.plus.model import PlusModel, fit_model
from hert.methods.task import Objects, Task
from hert.search.finding.closeness import SAMPLE, Features, are_close, calibrate, sampled
from hert.search.settings import IndexSettings
from hert.storage.features import FeatureTable, read_features

DRAWS, QUERIES, RESULTS = 10, 200, 10
MILLION, BLOCK, DRAWS_OF_A_MILLION = 10**6, 20_000, 3
# The classes in the index (None: three in four), the parts of each, and the copies or variants of each part.
INDEXES = {
    "10 parts, each of another class": (10, 1, 1, "copies"),
    "10 classes of 4 parts": (10, 4, 1, "copies"),
    "one class": (1, None, 1, "copies"),
    "30 classes of 3 parts": (30, 3, 1, "copies"),
    "the same, each part 8 times": (30, 3, 8, "copies"),
    "the same, 20 made-up variants of each": (30, 3, 20, "variants"),
    "three classes in four": (None, None, 1, "copies"),
}


def unlabelled(features: Features) -> Objects:
    return Objects(dict(features), np.empty((len(next(iter(features.values()))), 0), np.int64))


def fitted(features: Features) -> PlusModel:
    """hert_plus as an index fits it."""
    nothing = np.empty(0, np.int64)
    task = Task(unlabelled(features), train=nothing, train_fine=nothing, coarse_classes=())
    return fit_model(task, IndexSettings().hert_plus, Compute.choose("cpu", 1))


def features_of(table: FeatureTable, rows: np.ndarray) -> Features:
    return {backbone: table.features[backbone][rows] for backbone in IndexSettings().backbones}


def draw(
    fine: np.ndarray, classes: int | None, each: int | None, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The rows to index, class after class, and other rows as queries: of absent and of present classes."""
    names, sizes = np.unique(fine, return_counts=True)
    chosen = random.permutation(names[sizes >= (10 if classes == 1 else 2)])[: classes or 3 * len(names) // 4]
    members = [random.permutation(np.flatnonzero(fine == name)) for name in chosen]
    indexed = np.concatenate([rows[: len(rows) * 4 // 5][:each] for rows in members])
    present = np.setdiff1d(np.concatenate([rows[-6:] for rows in members]), indexed)
    absent = np.flatnonzero(~np.isin(fine, chosen))
    return indexed, np.concatenate([random.permutation(rows)[:QUERIES] for rows in (absent, present)])


def variants(table: FeatureTable, indexed: np.ndarray, count: int, random: np.random.Generator) -> Features:
    """Indexed parts, each moved up to 0.3 of the way to one of its class, and a little aside."""
    _, first, kind, sizes = np.unique(table.fine[indexed], True, True, True)
    own, (one, other) = np.arange(count) % len(indexed), random.integers(len(indexed), size=(2, count))
    mate, way = first[kind[own]] + random.integers(sizes[kind[own]]), 0.3 * random.random((count, 1), "f")
    return {
        backbone: (1 - way) * x[own] + way * x[mate] + 0.1 * (x[one] - x[other])
        for backbone, x in features_of(table, indexed).items()
    }


def rates(found: np.ndarray, table: FeatureTable, indexed: np.ndarray, queries: np.ndarray) -> list[float]:
    present = np.isin(table.fine[queries], table.fine[indexed])
    return [1 - found[~present].mean(), 1 - found[present].mean()]


def trial(
    table: FeatureTable, classes: int | None, each: int | None, times: int, kind: str, seed: int
) -> list:
    random = np.random.default_rng(seed)
    indexed, queries = draw(table.fine, classes, each, random)
    parts, asked = features_of(table, indexed.repeat(times)), features_of(table, queries)
    if kind == "variants":
        parts = variants(table, indexed, times * len(indexed), random)
    calibration = calibrate({name: x[sampled(len(x))] for name, x in parts.items()})
    model = fitted(parts)
    results = np.argsort(-unit(model.embedding) @ model.embed(unlabelled(asked)).T, axis=0)[:RESULTS]
    found = np.take_along_axis(are_close(calibration, asked, parts), results, axis=0).any(axis=0)
    return rates(found, table, indexed, queries)


def trial_of_a_million(table: FeatureTable, seed: int) -> list[float]:
    """Any of the parts may be the close one, since they are not ranked."""
    random = np.random.default_rng(seed)
    indexed, queries = draw(table.fine, None, None, random)
    calibration, asked = calibrate(variants(table, indexed, SAMPLE, random)), features_of(table, queries)
    blocks = (variants(table, indexed, BLOCK, random) for _ in range(MILLION // BLOCK))
    found = np.any([are_close(calibration, asked, parts).any(axis=0) for parts in blocks], axis=0)
    return rates(found, table, indexed, queries)


def column(table: FeatureTable, million: bool) -> Iterator[tuple[str, list]]:
    for name, index in INDEXES.items():
        yield name, [trial(table, *index, seed) for seed in range(DRAWS)]
    if million:
        trials = [trial_of_a_million(table, seed) for seed in range(DRAWS_OF_A_MILLION)]
        yield "the same, a million made-up variants", trials


def cell(trials: list) -> str:
    means, spreads = 100 * np.mean(trials, axis=0), 100 * np.std(trials, axis=0, ddof=1)
    return " / ".join(f"{mean:.0f} ± {spread:.0f}" for mean, spread in zip(means, spreads, strict=True))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--million", action="store_true")
    options = parser.parse_args()
    columns = [dict(column(read_features(file), options.million)) for file in options.files]
    print("| index |", " | ".join(map(str, options.files)), "|\n|" + "---|" * (1 + len(columns)))
    for row in columns[0]:
        print(f"| {row} |", " | ".join(cell(trials[row]) for trials in columns), "|")
