"""Reading users' arrays. What a header claims is checked before any memory is taken for it."""

import math
import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import IO

import h5py
import numpy as np

from hert.errors import HertError

MOST_ROWS, MOST_COLUMNS = 10_000_000, 65_536
# An array of over SMALL bytes may be this many times its size on disk, which no real features approach.
SMALL, MOST_COMPRESSION = 2**26, 200


def check_shape(source: object, shape: tuple[int, ...] | None, dtype: np.dtype, rows: int) -> None:
    if len(shape or ()) != 2 or not shape or shape[0] != rows or 0 in shape or dtype.kind not in "fiub":
        raise HertError(
            f"{source} must be {rows} x d numbers, a row for each object, "
            f"but has shape {shape} and type {dtype}"
        )
    if shape[1] > MOST_COLUMNS:
        raise HertError(f"{source} has {shape[1]:,} columns; the limit is {MOST_COLUMNS:,}")


def read_dataset(path: Path, dataset: h5py.Dataset) -> np.ndarray:
    _check_size(f"{path}: `{dataset.name[1:]}`", dataset.shape, dataset.dtype, dataset.id.get_storage_size())
    return dataset[()]


def read_numpy(path: Path, rows: Collection[int]) -> dict[str, np.ndarray]:
    """The arrays of a .npz by their names, or that of a .npy by the file's. Each has one of these lengths."""
    try:
        if not zipfile.is_zipfile(path):
            with path.open("rb") as file:
                return {path.stem: _read_npy(str(path), file, path.stat().st_size, path.stat().st_size, rows)}
        arrays = {}
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                name = member.filename.removesuffix(".npy")
                with archive.open(member) as packed:
                    sizes = member.file_size, min(member.compress_size, path.stat().st_size)
                    arrays[name] = _read_npy(f"{path}: `{name}`", packed, *sizes, rows)
        return arrays
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise HertError(f"{path} is not a .npy or .npz file of numbers: {error}") from error


def _read_npy(source: str, file: IO[bytes], size: int, on_disk: int, rows: Collection[int]) -> np.ndarray:
    major, _ = np.lib.format.read_magic(file)
    read_header = np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if dtype.hasobject:
        raise ValueError("it holds pickled objects")
    if not shape or shape[0] not in rows:
        raise HertError(f"{source} has shape {shape} for {max(rows)} objects")
    if math.prod(shape) * dtype.itemsize > size:
        raise HertError(f"{source} is cut short: {size:,} bytes cannot hold an array of shape {shape}")
    _check_size(source, shape, dtype, on_disk)
    file.seek(0)
    return np.lib.format.read_array(file, allow_pickle=False)


def _check_size(source: str, shape: tuple[int, ...], dtype: np.dtype, on_disk: int) -> None:
    if shape and shape[0] > MOST_ROWS:
        raise HertError(f"{source} declares {shape[0]:,} rows; the limit is {MOST_ROWS:,}")
    if (size := math.prod(shape) * dtype.itemsize) > max(SMALL, MOST_COMPRESSION * on_disk):
        raise HertError(
            f"{source} declares {size:,} bytes and stores {on_disk:,}; "
            f"the limit is {MOST_COMPRESSION} times what is stored"
        )
