"""Reading shards: HDF5 files that hold some arrays for each object.

id, key            a string a row; the key is a hash of all that the row was made from
arrays/<name>      N x ..., each row one zlib chunk, so that rows are copied without unpacking
rejected/id, cause the objects that gave no row
"""

import math
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from hert.errors import HertError
from hert.storage.hdf5 import open_hdf5, read_strings


@dataclass(frozen=True)
class Packed:
    """One row of one array, as it lies in a shard."""

    data: bytes
    shape: tuple[int, ...]
    dtype: np.dtype

    @classmethod
    def of(cls, array: np.ndarray) -> Self:
        return cls(zlib.compress(array.tobytes(), 1), array.shape, array.dtype)

    def unpack(self) -> np.ndarray:
        """Read-only. Given the exact size, zlib copies nothing, and other threads run all the while."""
        size = math.prod(self.shape) * self.dtype.itemsize
        return np.frombuffer(zlib.decompress(self.data, bufsize=size), self.dtype).reshape(self.shape)


class Shard:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.file = open_hdf5(path)
        self.ids = read_strings(self.file, "id")
        self.keys = read_strings(self.file, "key")
        self.rejected = dict(
            zip(
                read_strings(self.file, "rejected/id"), read_strings(self.file, "rejected/cause"), strict=True
            )
        )
        self.arrays = {
            name: (data.id, data.shape[1:], data.dtype) for name, data in self.file["arrays"].items()
        }

    def packed(self, name: str, row: int) -> Packed:
        data, shape, dtype = self.arrays[name]
        return Packed(data.read_direct_chunk((row, *[0] * len(shape)))[1], shape, dtype)

    def read(self, name: str, row: int) -> np.ndarray:
        try:
            return self.packed(name, row).unpack()
        except zlib.error as error:
            raise HertError(f"{self.path} is damaged; build it again") from error


class Rows:
    """The objects of several shards, by id."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._shards = [Shard(path) for path in paths]
        self._places = {id: (shard, row) for shard in self._shards for row, id in enumerate(shard.ids)}
        self.ids = sorted(self._places)
        self.keys = {id: shard.keys[row] for id, (shard, row) in sorted(self._places.items())}
        self.names = sorted({name for shard in self._shards for name in shard.arrays})
        self.rejected = dict(sorted(item for shard in self._shards for item in shard.rejected.items()))

    def row(self, name: str, id: str) -> np.ndarray:
        shard, row = self._places[id]
        return shard.read(name, row)

    def each(self, name: str, ids: Iterable[str]) -> Iterator[np.ndarray]:
        return (self.row(name, id) for id in ids)

    def read(self, name: str, ids: Sequence[str]) -> np.ndarray:
        _, shape, dtype = next(shard.arrays[name] for shard in self._shards if name in shard.arrays)
        return np.fromiter(self.each(name, ids), np.dtype((dtype, shape)), len(ids))

    def close(self) -> None:
        for shard in self._shards:
            shard.file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
