"""Shapes in the database, under the key of their file's content. Copies of a file share them."""

import zlib
from collections.abc import Iterable, Sequence

import numpy as np
from safetensors.numpy import load, save

from hert.search.shapes import Arrays, Shape
from hert.search.store.database import Database, is_intact, sealed

MEASURES = ("signature", "invariants", "extents", "area", "volume", "share", "whole_signature", "centres")


def packed(arrays: Arrays) -> bytes:
    return save({name: np.asarray(array, order="C") for name, array in arrays.items()})


class ShapeTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def __contains__(self, key: str) -> bool:
        return bool(self._database.rows("SELECT 1 FROM shapes WHERE key = ? AND body = 0", key))

    def add(self, key: str, shapes: Sequence[Shape]) -> None:
        """They are deleted again unless the update that added them gives them a file."""
        self.add_rows(
            key, [(key, body, one.name, one.count, *_blobs(one)) for body, one in enumerate(shapes)]
        )

    def add_rows(self, key: str, rows: Sequence[tuple]) -> None:
        self._database.rows("INSERT OR IGNORE INTO loose VALUES (?)", key)
        self._database.many("INSERT OR IGNORE INTO shapes VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def listed(self) -> list[str]:
        return [key for (key,) in self._database.rows("SELECT key FROM shapes WHERE body = 0")]

    def keep(self, keys: Iterable[str]) -> None:
        self._database.many("DELETE FROM shapes WHERE key = ?", zip(set(self.listed()).difference(keys)))

    def whole(self, key: str, body: int = 0) -> Shape:
        name, count, measures, features, thumbnail, surface = self._read(
            "name, count, measures, features, thumbnail, surface", key, body
        )
        return Shape(
            **_measures(measures),
            features=dict(sorted(load(features).items())) if features else {},
            thumbnail=load(zlib.decompress(thumbnail))["thumbnail"] if thumbnail else None,
            surface=surface,
            name=name,
            count=count,
        )

    def of_file(self, key: str, bodies: bool) -> list[Shape]:
        """Empty for a key that is not there."""
        numbers = self._database.rows("SELECT body FROM shapes WHERE key = ? ORDER BY body", key)
        return [self.whole(key, body) for (body,) in (numbers if bodies else numbers[:1])]

    def measures(self, key: str, body: int = 0) -> Shape:
        """The shape without its features, thumbnail and surface."""
        name, count, measures = self._read("name, count, measures", key, body)
        return Shape(**_measures(measures), features={}, name=name, count=count)

    def features(self, key: str, body: int = 0) -> Arrays:
        (features,) = self._read("features", key, body)
        return load(features) if features else {}

    def damaged(self) -> set[str]:
        with self._database.connected() as connection:
            rows = connection.execute("SELECT key, measures, features, thumbnail, surface FROM shapes")
            return {key for key, *blobs in rows if not all(map(is_intact, filter(None, blobs)))}

    def _read(self, names: str, key: str, body: int) -> list:
        (row,) = self._database.rows(f"SELECT {names} FROM shapes WHERE key = ? AND body = ?", key, body)
        return [self._database.unsealed(value) if isinstance(value, bytes) else value for value in row]


def _blobs(shape: Shape) -> list[bytes | None]:
    measures = {name: value for name in MEASURES if (value := getattr(shape, name)) is not None}
    features = packed(shape.features) if shape.features else None
    thumbnail = None if shape.thumbnail is None else zlib.compress(packed({"thumbnail": shape.thumbnail}), 3)
    return [blob and sealed(blob) for blob in (packed(measures), features, thumbnail, shape.surface)]


def _measures(data: bytes) -> dict:
    return {name: array if array.ndim else array.item() for name, array in load(data).items()}
