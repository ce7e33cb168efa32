"""Arrays that only grow: a file of raw rows for each, mapped into memory.

A `Layout` says how many rows count. Rows past that belong to an append that was never completed, so a reader
with an older layout is not disturbed, and a killed writer leaves nothing to undo.
"""

import math
import mmap
import os
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np


class DamagedColumn(Exception):
    """Its argument is the file."""


@dataclass(frozen=True)
class Column:
    dtype: str
    shape: list[int]  # of one row
    checksum: int = 0  # CRC-32, which an append can continue

    def bytes_of(self, rows: int) -> int:
        return rows * math.prod(self.shape) * np.dtype(self.dtype).itemsize


@dataclass(frozen=True)
class Layout:
    folder: str
    rows: int = 0
    columns: dict[str, Column] = field(default_factory=dict)


def append(root: Path, layout: Layout, arrays: Mapping[str, np.ndarray]) -> Layout:
    """The new rows are on the disk when this returns."""
    (root / layout.folder).mkdir(exist_ok=True)
    columns = {}
    for name, array in arrays.items():
        column = layout.columns.get(name) or Column(array.dtype.str, list(array.shape[1:]))
        data = np.ascontiguousarray(array, column.dtype).data
        with (root / layout.folder / name).open("r+b" if layout.rows else "wb") as file:
            file.seek(column.bytes_of(layout.rows))
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        columns[name] = Column(column.dtype, column.shape, zlib.crc32(data, column.checksum))
    return Layout(layout.folder, layout.rows + len(array), columns)


def map_columns(root: Path, layout: Layout, verify: bool) -> dict[str, np.ndarray]:
    """Read-only. Verifying reads every byte."""
    arrays = {}
    for name, column in layout.columns.items():
        path = root / layout.folder / name
        try:
            with path.open("rb") as file:
                data = mmap.mmap(file.fileno(), column.bytes_of(layout.rows), access=mmap.ACCESS_READ)
        except (FileNotFoundError, ValueError) as error:  # mmap refuses a file that is too short
            raise DamagedColumn(path) from error
        if verify and zlib.crc32(data) != column.checksum:
            raise DamagedColumn(path)
        arrays[name] = np.frombuffer(data, column.dtype).reshape(layout.rows, *column.shape)
    return arrays
