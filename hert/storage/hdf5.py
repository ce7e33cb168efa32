"""HDF5 files, written whole and stamped with the format version."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np

from hert.errors import HertError
from hert.storage.atomic import atomic
from hert.storage.seal import SEAL_BYTES, seal
from hert.storage.versions import FORMAT_VERSION, check_version


@contextmanager
def create_hdf5(path: Path, sealed: bool = False) -> Iterator[h5py.File]:
    with atomic(path) as partial:
        try:
            with h5py.File(partial, "w", userblock_size=SEAL_BYTES if sealed else 0, locking=False) as file:
                file.attrs["format_version"] = FORMAT_VERSION
                yield file
        except RuntimeError as error:  # how h5py reports a write that fails as the file closes
            if not (found := re.search(r"errno = (\d+)", str(error))):
                raise
            raise OSError(int(found[1]), os.strerror(int(found[1])), str(path)) from error
        if sealed:
            seal(partial)


def open_hdf5(path: Path) -> h5py.File:
    try:
        # Files are replaced, never changed, so readers need no lock; some cluster file systems have none.
        file = h5py.File(path, "r", locking=False)
    except OSError as error:
        raise HertError(f"{path} cannot be opened as HDF5: {error}") from error
    check_version(path, file.attrs.get("format_version"))
    return file


def write_strings(group: h5py.Group, name: str, values: Iterable[str]) -> None:
    group.create_dataset(name, data=np.array([str(v) for v in values], object), dtype=h5py.string_dtype())


def read_strings(group: h5py.Group, name: str) -> list[str]:
    return list(group[name].asstr("utf-8")[()])
