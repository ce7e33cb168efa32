"""The features file: what backbones give to methods, and what researchers may write themselves."""

import json
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from hert.errors import HertError
from hert.storage.arrays import check_shape, read_dataset
from hert.storage.entries import SPLITS, Entry
from hert.storage.hdf5 import create_hdf5, open_hdf5, write_strings
from hert.storage.user_tables import LONGEST_CELL

COLUMNS = ("id", "coarse", "fine", "split")


@dataclass(frozen=True)
class FeatureTable:
    """One row per object. The four label columns are arrays of strings."""

    features: dict[str, np.ndarray]  # backbone -> N x d float32, in order of name
    id: np.ndarray
    coarse: np.ndarray  # shared levels joined by "/", the broadest first; "" if unknown
    fine: np.ndarray  # two objects are relevant to each other if this alone is equal; "" if unknown
    split: np.ndarray  # train, query or target
    twin: np.ndarray | None = None  # a number that objects of the same shape share, where that is known
    models: dict[str, Any] = field(default_factory=dict)  # backbone -> what made its features

    def __getitem__(self, rows: np.ndarray) -> "FeatureTable":
        return replace(
            self,
            features={name: values[rows] for name, values in self.features.items()},
            twin=None if self.twin is None else self.twin[rows],
            **{column: getattr(self, column)[rows] for column in COLUMNS},
        )

    def labels(self) -> "FeatureTable":
        return replace(self, features={})


def table_of(entries: Sequence[Entry], **others: Any) -> FeatureTable:
    columns = dict(zip(COLUMNS, map(np.array, zip(*entries, strict=True)), strict=True))
    return FeatureTable(**{"features": {}, **columns, **others})


def write_features(path: Path, table: FeatureTable) -> None:
    with create_hdf5(path) as file:
        file.attrs["models"] = json.dumps(table.models)
        for name, values in table.features.items():
            file[f"features/{name}"] = values
        for column in COLUMNS:
            write_strings(file, column, getattr(table, column))
        if table.twin is not None:
            file["twin"] = table.twin


def read_features(path: Path) -> FeatureTable:
    with open_hdf5(path) as file:
        group = file.get("features")
        if not isinstance(group, h5py.Group) or not len(group):
            raise HertError(f"{path} has no features: it needs an N x d dataset `features/<backbone>`")
        return _read_table(path, file, {name: _dataset(path, group, name) for name in group})


def read_label_columns(path: Path) -> FeatureTable:
    """The table without its features, which is all that scoring needs."""
    with open_hdf5(path) as file:
        return _read_table(path, file, {})


def _read_table(path: Path, file: h5py.File, datasets: Mapping[str, h5py.Dataset]) -> FeatureTable:
    ids = read_column(path, file, "id")
    columns = {"id": ids} | {name: read_column(path, file, name, len(ids)) for name in COLUMNS[1:]}
    for name, dataset in datasets.items():
        check_shape(f"{path}: `features/{name}`", dataset.shape, dataset.dtype, len(ids))
    table = checked_table(path, {name: read_dataset(path, data) for name, data in datasets.items()}, columns)
    twin = read_column(path, file, "twin", len(ids)) if "twin" in file else None
    return replace(table, twin=twin, models=json.loads(file.attrs.get("models", "{}")))


def text_array(source: object, texts: Sequence[str]) -> np.ndarray:
    """NumPy gives every entry the room of the longest, so one very long entry is refused first."""
    if len(longest := max(texts, key=len, default="")) > LONGEST_CELL:
        raise HertError(
            f"{source} has an entry of {len(longest):,} characters, '{longest[:30]}...'; "
            f"the limit is {LONGEST_CELL:,}"
        )
    return np.array(texts, str)


def checked_table(
    source: Path, features: dict[str, np.ndarray], columns: dict[str, np.ndarray]
) -> FeatureTable:
    """The table in its one clean form, or an error that names the first row at fault."""
    ids = columns["id"].astype(str)  # not stripped: a file's name may begin with a space
    for name in COLUMNS:
        if columns[name].shape != (ids.size,):
            raise HertError(
                f"{source}: `{name}` has shape {columns[name].shape}, but there are {ids.size} ids"
            )
    coarse, fine, split = (_tidied(columns[name]) for name in COLUMNS[1:])
    split = np.char.lower(split)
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


def _tidied(labels: np.ndarray) -> np.ndarray:
    """Without spaces around, and in one Unicode form, so that labels which look alike are one class."""
    distinct, which = np.unique(labels.astype(str), return_inverse=True)
    return np.array([unicodedata.normalize("NFC", label).strip() for label in distinct], str)[which]


def _numbers(source: str, values: np.ndarray, ids: np.ndarray) -> np.ndarray:
    check_shape(source, values.shape, values.dtype, len(ids))
    with np.errstate(over="ignore"):
        values = np.ascontiguousarray(values, np.float32)
    if (bad := ~np.isfinite(values).all(1)).any():
        raise HertError(
            f"{source} is NaN, infinite or too large for float32 in {bad.sum()} rows, first '{ids[bad][0]}'"
        )
    return values


def read_column(path: Path, file: h5py.File, name: str, rows: int | None = None) -> np.ndarray:
    """Strings of fixed or variable length, or class numbers."""
    dataset = _dataset(path, file, name)
    if dataset.ndim != 1:
        raise HertError(f"{path}: `{name}` must be a list, one entry a row, but has shape {dataset.shape}")
    if rows not in (None, len(dataset)):
        raise HertError(f"{path}: `{name}` has shape {dataset.shape}, but there are {rows} ids")
    values = read_dataset(path, dataset)
    if h5py.check_string_dtype(dataset.dtype):
        try:
            return text_array(f"{path}: `{name}`", [text.decode() for text in values])
        except UnicodeDecodeError as error:
            raise HertError(f"{path}: `{name}` is not UTF-8: {error}") from error
    # A negative number may be a class or may mean "unknown", so it is not guessed at.
    if dataset.dtype.kind not in "iu" or (values < 0).any():
        raise HertError(f'{path}: `{name}` must hold strings ("" for unknown) or whole numbers from 0')
    return values


def _dataset(path: Path, group: h5py.Group, name: str) -> h5py.Dataset:
    dataset = group.get(name)
    if not isinstance(dataset, h5py.Dataset):
        raise HertError(f"{path} has no dataset `{name}` in `{group.name}`, which holds: {', '.join(group)}")
    return dataset
