"""Features, embeddings and labels that were made elsewhere."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np

from hert.errors import HertError
from hert.evaluation.similarity import check_embedding
from hert.evaluation.twins import twin_numbers
from hert.storage.arrays import read_dataset, read_numpy
from hert.storage.features import (
    COLUMNS,
    FeatureTable,
    checked_table,
    read_column,
    read_features,
    read_label_columns,
    text_array,
)
from hert.storage.hdf5 import open_hdf5
from hert.storage.user_tables import read_rows
from hert.storage.versions import FORMAT_VERSION, check_version


def read_for_scoring(path: Path) -> FeatureTable:
    """The labels and twins of a features file, or the labels of a CSV."""
    if not h5py.is_hdf5(path):
        return checked_table(path, {}, _read_label_table(path))
    table = read_label_columns(path)
    if table.twin is not None:
        return table
    with open_hdf5(path) as file:
        has_features = "features" in file
    return replace(table, twin=twin_numbers(read_features(path))) if has_features else table


def import_arrays(paths: Sequence[Path], labels: Path) -> FeatureTable:
    """Each N x d array is a backbone. Rows are in the table's order, unless a .npz also holds `id`."""
    columns = _read_label_table(labels)
    features: dict[str, np.ndarray] = {}
    for path in paths:
        arrays = read_numpy(path, [len(columns["id"])])
        ids = arrays.pop("id") if "id" in arrays else None
        rows = slice(None) if ids is None else _rows_of(path, ids.astype(str), columns["id"])
        # np.savez calls an unnamed array arr_0, and lists beside the features are labels.
        named = {
            (path.stem if name == "arr_0" else name).replace("/", "_"): values[rows]
            for name, values in arrays.items()
            if values.ndim != 1
        }
        if not named:
            raise HertError(f"{path} holds no N x d array")
        if repeated := named.keys() & features.keys():
            raise HertError(f"two arrays would be stored as the backbone '{min(repeated)}': rename one")
        features |= named
    return checked_table(labels, features, columns)


def read_embedding(path: Path, table: FeatureTable) -> np.ndarray:
    """A row for each of the table's objects. Training objects are never scored, and get zeros."""
    unseen = table.split != "train"
    arrays = _read_hdf5(path) if h5py.is_hdf5(path) else read_numpy(path, [len(unseen), int(unseen.sum())])
    ids = arrays.pop("id").astype(str) if "id" in arrays and len(arrays) > 1 else None
    if len(arrays) != 1 and "embedding" not in arrays:
        raise HertError(f"{path} has no array `embedding`; it holds: {', '.join(arrays)}")
    given = arrays.get("embedding", next(iter(arrays.values())))
    if ids is None:
        ids = table.id[unseen] if given.shape[:1] == (unseen.sum(),) else table.id
    if given.shape[:1] != ids.shape:
        raise HertError(f"{path} has embeddings of shape {given.shape} for {len(ids)} objects")
    given = given[_rows_of(path, ids, table.id[unseen])]
    check_embedding(given, table.id[unseen], f"the embedding in {path}")
    embedding = np.zeros((len(unseen), given.shape[1]), given.dtype)
    embedding[unseen] = given
    return embedding


def _read_label_table(path: Path) -> dict[str, np.ndarray]:
    """An object is named by `id` or `path`, or else by its row's number."""
    rows = [
        row | {"id": row["id"] or row["path"] or str(number)}
        for number, row in read_rows(
            path, ("fine", "split"), ("id", "path", "coarse"), verbatim=("id", "path")
        )
    ]
    return {name: text_array(path, [row[name] for row in rows]) for name in COLUMNS}


def _rows_of(path: Path, ids: np.ndarray, wanted: np.ndarray) -> list[int]:
    row_of = {name: row for row, name in enumerate(ids)}
    if len(row_of) < len(ids):
        repeated = next(name for row, name in enumerate(ids) if row_of[name] != row)
        raise HertError(f"{path}: the id '{repeated}' occurs more than once")
    if missing := [name for name in wanted if name not in row_of]:
        raise HertError(f"{path} has no row for {len(missing)} objects, first '{missing[0]}'")
    return [row_of[name] for name in wanted]


def _read_hdf5(path: Path) -> dict[str, np.ndarray]:
    with h5py.File(path, "r", locking=False) as file:  # not open_hdf5: other programs stamp no version
        check_version(path, file.attrs.get("format_version", FORMAT_VERSION))
        if not isinstance(file.get("embedding"), h5py.Dataset) or not file["embedding"].shape:
            raise HertError(f"{path} has no dataset `embedding`; it holds: {', '.join(file)}")
        ids = {"id": read_column(path, file, "id")} if "id" in file else {}
        return ids | {"embedding": read_dataset(path, file["embedding"])}
