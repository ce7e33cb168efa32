"""The features file: what backbones give to methods, and what researchers may write themselves."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hert.storage.hdf5 import create_hdf5, open_hdf5, read_strings, write_strings

COLUMNS = ("id", "coarse", "fine", "split")


@dataclass(frozen=True)
class FeatureTable:
    """One row per object. The four label columns are arrays of strings."""

    features: dict[str, np.ndarray]  # backbone -> N x d float32, in order of name
    id: np.ndarray
    coarse: np.ndarray  # shared levels joined by "/", the broadest first; "" if unknown
    fine: np.ndarray  # two objects are relevant to each other if this alone is equal
    split: np.ndarray  # train, query or target


def write_features(path: Path, table: FeatureTable) -> None:
    with create_hdf5(path) as file:
        for name, values in table.features.items():
            file[f"features/{name}"] = values
        for column in COLUMNS:
            write_strings(file, column, getattr(table, column))


def read_features(path: Path) -> FeatureTable:
    with open_hdf5(path) as file:
        features = {name: file["features"][name][()].astype(np.float32) for name in sorted(file["features"])}
        return FeatureTable(features, *(np.array(read_strings(file, column)) for column in COLUMNS))
