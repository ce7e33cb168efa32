"""Methods side by side on the same queries, with the statistics that say whether they differ."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from hert.errors import HertError
from hert.evaluation.names import LOWER_IS_BETTER, METRICS
from hert.evaluation.scoring import QueryScores
from hert.evaluation.statistics import bootstrap_interval, paired_p_value
from hert.methods.table import describe
from hert.storage.hdf5 import create_hdf5, open_hdf5, read_strings, write_strings

DIRECTION = np.array([-1 if metric in LOWER_IS_BETTER else 1 for metric in METRICS])


@dataclass(frozen=True)
class Result:
    """One method's scores. The last axis is METRICS, but for `curve`."""

    per_query: np.ndarray  # means over seeds
    per_seed: np.ndarray  # means over queries
    interval: np.ndarray  # the lower and upper end
    difference: np.ndarray  # from the best control
    p_value: np.ndarray  # of that difference
    curve: np.ndarray  # precision at RECALL_LEVELS

    @property
    def mean(self) -> np.ndarray:
        return self.per_seed.mean(0)

    @property
    def deviation(self) -> np.ndarray | None:
        """The sample standard deviation over seeds; None after a single fit."""
        return self.per_seed.std(0, ddof=1) if len(self.per_seed) > 1 else None


@dataclass(frozen=True)
class Comparison:
    """Every method on one feature set under one protocol."""

    feature_set: str
    protocol: str
    has_coarse: bool  # whether the data set has coarse labels for a method to use
    left_out: int  # queries with no relevant target
    ids: list[str]  # of the queries that were scored
    classes: list[str]  # their fine labels
    best_control: list[str]  # by metric
    results: dict[str, Result]


def compare(scores: dict[str, list[QueryScores]]) -> tuple[list[str], dict[str, Result]]:
    """From each method's scores by seed: the best control on each metric, and every method's result."""
    per_query = {name: np.mean([seed.metrics for seed in seeds], axis=0) for name, seeds in scores.items()}
    controls = [name for name in scores if describe(name).role == "control"]
    if not controls:
        raise HertError("no control was fitted, and no table is written without one")
    winners = np.argmax([DIRECTION * per_query[name].mean(0) for name in controls], axis=0)
    best = [controls[winner] for winner in winners]
    baseline = np.column_stack([per_query[name][:, metric] for metric, name in enumerate(best)])

    # All methods share one set of random draws, which is also most of the cost.
    together = np.hstack(list(per_query.values()))
    differences = together - np.tile(baseline, len(scores))
    intervals = np.hsplit(bootstrap_interval(together), len(scores))
    p_values = np.split(paired_p_value(differences), len(scores))
    return best, {
        name: Result(
            per_query[name],
            np.array([seed.metrics.mean(0) for seed in seeds]),
            interval,
            (per_query[name] - baseline).mean(0),
            p_value,
            np.mean([seed.curve.mean(0) for seed in seeds], axis=0),
        )
        for (name, seeds), interval, p_value in zip(scores.items(), intervals, p_values, strict=True)
    }


FACTS = ("feature_set", "protocol", "has_coarse", "left_out")
LISTS = ("ids", "classes", "best_control")


def write_comparisons(path: Path, comparisons: list[Comparison]) -> None:
    with create_hdf5(path) as file:
        write_strings(file, "metrics", METRICS)
        tables = file.create_group("tables", track_order=True)
        for number, comparison in enumerate(comparisons):
            group = tables.create_group(str(number))
            group.attrs.update({name: getattr(comparison, name) for name in FACTS})
            for name in LISTS:
                write_strings(group, name, getattr(comparison, name))
            results = group.create_group("results", track_order=True)
            for method, result in comparison.results.items():
                results.create_group(method).update(vars(result))


def read_comparisons(path: Path) -> list[Comparison]:
    with open_hdf5(path) as file:
        return [_read_comparison(group) for group in file["tables"].values()]


def _read_comparison(group: h5py.Group) -> Comparison:
    results = {
        method: Result(**{name: array[()] for name, array in arrays.items()})
        for method, arrays in group["results"].items()
    }
    values: dict[str, Any] = {name: read_strings(group, name) for name in LISTS}
    return Comparison(**group.attrs, **values, results=results)
