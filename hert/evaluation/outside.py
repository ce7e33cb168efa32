"""Embeddings that were made elsewhere."""

from pathlib import Path

import h5py
import numpy as np

from hert.errors import HertError
from hert.evaluation.similarity import check_embedding
from hert.storage.features import COLUMNS, FeatureTable, read_column
from hert.storage.versions import FORMAT_VERSION, check_version


def read_embedding(path: Path, table: FeatureTable) -> tuple[np.ndarray, FeatureTable]:
    """The embeddings of the table's queries and targets, and the table of those objects alone."""
    embedding, ids = _read_hdf5(path) if h5py.is_hdf5(path) else (_read_npy(path), None)
    unseen = table.split != "train"
    if ids is None:
        ids = table.id[unseen] if embedding.shape[:1] == (unseen.sum(),) else table.id
    if embedding.shape[:1] != ids.shape:
        raise HertError(f"{path} has embeddings of shape {embedding.shape} for {len(ids)} objects")
    row_of = {name: row for row, name in enumerate(ids)}
    if len(row_of) < len(ids):
        repeated = next(name for row, name in enumerate(ids) if row_of[name] != row)
        raise HertError(f"{path}: the id '{repeated}' occurs more than once")
    table = FeatureTable({}, *(getattr(table, column)[unseen] for column in COLUMNS))
    if missing := [name for name in table.id if name not in row_of]:
        raise HertError(f"{path} has no row for {len(missing)} queries and targets, first '{missing[0]}'")
    embedding = embedding[[row_of[name] for name in table.id]]
    check_embedding(embedding, table.id, f"the embedding in {path}")
    return embedding, table


def _read_hdf5(path: Path) -> tuple[np.ndarray, np.ndarray | None]:
    with h5py.File(path, "r", locking=False) as file:  # not open_hdf5: other programs stamp no version
        check_version(path, file.attrs.get("format_version", FORMAT_VERSION))
        if not isinstance(file.get("embedding"), h5py.Dataset):
            raise HertError(f"{path} has no dataset `embedding`; it holds: {', '.join(file)}")
        ids = np.char.strip(read_column(path, file, "id").astype(str)) if "id" in file else None
        return np.asarray(file["embedding"][()]), ids


def _read_npy(path: Path) -> np.ndarray:
    with path.open("rb") as file:
        try:
            return np.lib.format.read_array(file, allow_pickle=False)
        except ValueError as error:
            raise HertError(f"{path} is neither HDF5 nor a .npy array of numbers: {error}") from error
