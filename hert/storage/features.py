"""The features file: what backbones give to methods, and what researchers may write themselves."""

from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from hert.errors import HertError
from hert.storage.entries import SPLITS
from hert.storage.hdf5 import create_hdf5, open_hdf5, read_strings, write_strings

COLUMNS = ("id", "coarse", "fine", "split")


@dataclass(frozen=True)
class FeatureTable:
    """One row per object. The four label columns are arrays of strings."""

    features: dict[str, np.ndarray]  # backbone -> N x d float32, in order of name
    id: np.ndarray
    coarse: np.ndarray  # shared levels joined by "/", the broadest first; "" if unknown
    fine: np.ndarray  # two objects are relevant to each other if this alone is equal; "" if unknown
    split: np.ndarray  # train, query or target


def write_features(path: Path, table: FeatureTable) -> None:
    with create_hdf5(path) as file:
        for name, values in table.features.items():
            file[f"features/{name}"] = values
        for column in COLUMNS:
            write_strings(file, column, getattr(table, column))


def read_features(path: Path) -> FeatureTable:
    with open_hdf5(path) as file:
        group = file.get("features")
        if not isinstance(group, h5py.Group) or not len(group):
            raise HertError(f"{path} has no features: it needs an N x d dataset `features/<backbone>`")
        features = {name: _dataset(path, group, name)[()] for name in group}
        return checked_table(path, features, {name: read_column(path, file, name) for name in COLUMNS})


def read_labels(path: Path) -> FeatureTable:
    """The table without its features, which is all that scoring needs."""
    with open_hdf5(path) as file:
        return checked_table(path, {}, {name: read_column(path, file, name) for name in COLUMNS})


def checked_table(
    source: Path, features: dict[str, np.ndarray], columns: dict[str, np.ndarray]
) -> FeatureTable:
    """The table in its one clean form, or an error that names the first row at fault."""
    ids = columns["id"].astype(str)  # not stripped: a file's name may begin with a space
    coarse, fine, split = (np.char.strip(columns[name].astype(str)) for name in COLUMNS[1:])
    split = np.char.lower(split)
    for name in COLUMNS:
        if columns[name].shape != (ids.size,):
            raise HertError(
                f"{source}: `{name}` has shape {columns[name].shape}, but there are {ids.size} ids"
            )
    distinct, counts = np.unique(ids, return_counts=True)
    if (counts > 1).any():
        raise HertError(f"{source}: the id '{distinct[counts > 1][0]}' occurs more than once")
    if (unknown := ~np.isin(split, SPLITS)).any():
        raise HertError(
            f"{source}: '{ids[unknown][0]}' has the split '{split[unknown][0]}'; use train, query or target"
        )
    for needed in ("query", "target"):
        if needed not in split:
            raise HertError(f"{source}: no object has the split '{needed}'")
    if (unlabelled := (split == "train") & (fine == "")).any():
        raise HertError(f"{source}: the training object '{ids[unlabelled][0]}' has no fine label")
    numbers = {
        name: _numbers(f"{source}: `features/{name}`", features[name], ids) for name in sorted(features)
    }
    return FeatureTable(numbers, ids, coarse, fine, split)


def _numbers(source: str, values: np.ndarray, ids: np.ndarray) -> np.ndarray:
    values = np.asarray(values)
    if values.ndim != 2 or len(values) != len(ids) or not values.size or values.dtype.kind not in "fiub":
        raise HertError(
            f"{source} must be {len(ids)} x d numbers, a row for each id, "
            f"but has shape {values.shape} and type {values.dtype}"
        )
    with np.errstate(over="ignore"):
        values = np.ascontiguousarray(values, np.float32)
    if (bad := ~np.isfinite(values).all(1)).any():
        raise HertError(
            f"{source} is NaN, infinite or too large for float32 in {bad.sum()} rows, first '{ids[bad][0]}'"
        )
    return values


def read_column(path: Path, file: h5py.File, name: str) -> np.ndarray:
    """Strings of fixed or variable length, or class numbers."""
    dataset = _dataset(path, file, name)
    if dataset.ndim != 1:
        raise HertError(f"{path}: `{name}` must be a list, one entry a row, but has shape {dataset.shape}")
    if h5py.check_string_dtype(dataset.dtype):
        try:
            return np.array(read_strings(file, name), str)
        except UnicodeDecodeError as error:
            raise HertError(f"{path}: `{name}` is not UTF-8: {error}") from error
    # A negative number may be a class or may mean "unknown", so it is not guessed at.
    if dataset.dtype.kind not in "iu" or (dataset[()] < 0).any():
        raise HertError(f'{path}: `{name}` must hold strings ("" for unknown) or whole numbers from 0')
    return dataset[()]


def _dataset(path: Path, group: h5py.Group, name: str) -> h5py.Dataset:
    dataset = group.get(name)
    if not isinstance(dataset, h5py.Dataset):
        raise HertError(f"{path} has no dataset `{name}` in `{group.name}`, which holds: {', '.join(group)}")
    return dataset
