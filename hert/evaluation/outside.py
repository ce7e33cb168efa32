"""Embeddings and labels that were made elsewhere."""

from pathlib import Path

import h5py
import numpy as np

from hert.errors import HertError
from hert.evaluation.similarity import check_embedding
from hert.storage.features import COLUMNS, FeatureTable, checked_table, read_column, read_labels
from hert.storage.user_tables import read_rows
from hert.storage.versions import FORMAT_VERSION, check_version


def read_any_labels(path: Path) -> FeatureTable:
    """From a features file, or from a catalog CSV, whose `path` is the id."""
    if h5py.is_hdf5(path):
        return read_labels(path)
    rows = [{"id": row["path"], **row} for _, row in read_rows(path, ("path", "fine", "split"), ("coarse",))]
    return checked_table(path, {}, {name: np.array([row[name] for row in rows], str) for name in COLUMNS})


def read_embedding(path: Path, table: FeatureTable) -> np.ndarray:
    """A row for each of the table's objects. Training objects are never scored, and get zeros."""
    given, ids = _read_hdf5(path) if h5py.is_hdf5(path) else (_read_npy(path), None)
    unseen = table.split != "train"
    if ids is None:
        ids = table.id[unseen] if given.shape[:1] == (unseen.sum(),) else table.id
    if given.shape[:1] != ids.shape:
        raise HertError(f"{path} has embeddings of shape {given.shape} for {len(ids)} objects")
    row_of = {name: row for row, name in enumerate(ids)}
    if len(row_of) < len(ids):
        repeated = next(name for row, name in enumerate(ids) if row_of[name] != row)
        raise HertError(f"{path}: the id '{repeated}' occurs more than once")
    if missing := [name for name in table.id[unseen] if name not in row_of]:
        raise HertError(f"{path} has no row for {len(missing)} queries and targets, first '{missing[0]}'")
    given = given[[row_of[name] for name in table.id[unseen]]]
    check_embedding(given, table.id[unseen], f"the embedding in {path}")
    embedding = np.zeros((len(unseen), given.shape[1]), given.dtype)
    embedding[unseen] = given
    return embedding


def _read_hdf5(path: Path) -> tuple[np.ndarray, np.ndarray | None]:
    with h5py.File(path, "r", locking=False) as file:  # not open_hdf5: other programs stamp no version
        check_version(path, file.attrs.get("format_version", FORMAT_VERSION))
        if not isinstance(file.get("embedding"), h5py.Dataset):
            raise HertError(f"{path} has no dataset `embedding`; it holds: {', '.join(file)}")
        ids = read_column(path, file, "id").astype(str) if "id" in file else None
        return np.asarray(file["embedding"][()]), ids


def _read_npy(path: Path) -> np.ndarray:
    with path.open("rb") as file:
        try:
            return np.lib.format.read_array(file, allow_pickle=False)
        except ValueError as error:
            raise HertError(f"{path} is neither HDF5 nor a .npy array of numbers: {error}") from error
