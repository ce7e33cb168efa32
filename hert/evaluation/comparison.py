"""Methods side by side on the same queries, and the file scores.h5 that holds them."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from hert.evaluation.fits import stored_info
from hert.evaluation.names import AT_HEADLINE, LOWER_IS_BETTER, METRICS
from hert.methods.table import MethodInfo
from hert.storage.hdf5 import create_hdf5, open_hdf5, read_strings, write_strings

DIRECTION = np.array([-1 if metric in LOWER_IS_BETTER else 1 for metric in METRICS])


@dataclass(frozen=True)
class Result:
    """One method's scores. The last axis is METRICS, but for `curve`."""

    info: MethodInfo
    per_query: np.ndarray  # means over seeds, one split's queries after another's
    per_seed: np.ndarray  # means over queries and splits
    per_split: np.ndarray  # means over queries and seeds
    without_twins: np.ndarray  # the mean; NaN where that leaves nothing to find
    interval: np.ndarray  # the lower and upper end
    against: list[str]  # the method that it is tested against
    difference: np.ndarray  # from that method
    p_value: np.ndarray  # of that difference, corrected for all the tests against that method
    p_uncorrected: np.ndarray
    p_is_bound: np.ndarray  # whether no draw was as large, so that the true p is lower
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
    ids: list[str]  # of the queries that were scored, one split's after another's
    classes: list[str]  # their fine labels
    best_control: list[str]  # by metric
    results: dict[str, Result]
    closed_set: bool = False  # whether the queries' classes were seen in training
    has_twins: bool = False
    split_sizes: Sequence[int] = ()  # how many of `ids` each split has

    @property
    def name(self) -> str:
        """What every output calls the feature set."""
        return self.feature_set + " (closed set)" * bool(self.closed_set)

    def label(self, method: str) -> str:
        return self.results[method].info.label or method

    def uses_coarse(self, method: str) -> bool:
        return bool(self.has_coarse and self.results[method].info.uses_coarse)

    def within_spread(self, method: str, other: str, at: int = AT_HEADLINE) -> bool:
        """Whether one seed of each would often show their difference the other way."""
        one, two = self.results[method], self.results[other]
        variance = sum(each.deviation[at] ** 2 for each in (one, two) if each.deviation is not None)
        return bool(abs(one.mean[at] - two.mean[at]) < variance**0.5)


FACTS = ("feature_set", "protocol", "has_coarse", "left_out", "closed_set", "has_twins", "split_sizes")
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
                arrays, stored = dict(vars(result)), results.create_group(method)
                stored.attrs["info"] = json.dumps(asdict(arrays.pop("info")))
                stored.attrs["against"] = json.dumps(arrays.pop("against"))
                stored.update(arrays)


def read_comparisons(path: Path) -> list[Comparison]:
    with open_hdf5(path) as file:
        return [_read_comparison(group) for group in file["tables"].values()]


def _read_comparison(group: h5py.Group) -> Comparison:
    lists: dict[str, Any] = {name: read_strings(group, name) for name in LISTS}
    results = {}
    for method, stored in group["results"].items():
        values = {name: array[()] for name, array in stored.items()}
        if "against" in stored.attrs:
            values["against"] = json.loads(stored.attrs["against"])
        else:  # release 0.1 had one split, and 2,000 draws of an uncorrected test against the best control
            values |= {
                "against": lists["best_control"],
                "per_split": values["per_seed"].mean(0, keepdims=True),
                "without_twins": np.full(len(METRICS), np.nan),
                "p_uncorrected": values["p_value"],
                "p_is_bound": values["p_value"] < 1 / 2000,
            }
        results[method] = Result(stored_info(method, stored), **values)
    facts: dict[str, Any] = {"split_sizes": [len(lists["ids"])], **group.attrs}
    return Comparison(**facts, **lists, results=results)
