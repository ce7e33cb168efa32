"""The one file of an index. It is replaced whole, so a reader has the old index or the new.

It is a shard (hert.storage.rows) whose arrays are signature, share, extents, thumbnail, and one of features
for each backbone, under its name. Besides, it has:

attribute record   a `Record`, as JSON
coarse, extents    of each part; extents in millimetres
ranking/<name>     the arrays that queries are compared with
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from hert.errors import HertError
from hert.running.validation import validate
from hert.search.settings import millimetres
from hert.search.shapes import Arrays, Shape
from hert.search.spec import EmbeddingSpec
from hert.storage.hdf5 import create_hdf5, read_strings, write_strings
from hert.storage.rows import Rows, Shard
from hert.storage.seal import intact

INDEX_FILE = "hert-index.h5"


WHOLE = np.ones(1, np.float32)


def row_of(shape: Shape) -> Arrays:
    return shape.features | {
        "thumbnail": np.asarray(shape.thumbnail),
        "extents": shape.extents.astype(np.float32),
        "signature": np.nan * WHOLE if shape.signature is None else shape.signature,
        "share": WHOLE * shape.share,
    }


class DamagedIndex(HertError):
    pass


@dataclass(frozen=True)
class Record:
    spec: EmbeddingSpec
    meshes: str | None  # the indexed folder, relative to the index
    contents: str  # a hash of the paths, keys, classes and rejections, to tell when nothing has changed
    older_specs: tuple[EmbeddingSpec, ...] = ()  # of rows that were kept while their files were away

    @property
    def specs(self) -> tuple[EmbeddingSpec, ...]:
        return self.spec, *self.older_specs


class Store:
    """An index's file, open for reading. One of the first release reads like any other."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / INDEX_FILE
        if not self.path.is_file():
            raise HertError(
                f"{folder} is not a finished index: make one with `hert index FOLDER --out INDEX`"
            )
        if not intact(self.path):
            raise DamagedIndex(f"{self.path} is damaged: run `hert index` again")
        self._shard = Shard(self.path)
        self._file = self._shard.file
        record = json.loads(self._file.attrs["record"])
        self.of_first_release = "recipe" in record
        try:
            self.record = validate(Record, _upgraded(record) if self.of_first_release else record)
        except HertError as error:
            raise HertError(f"{self.path} has settings that this release does not know: {error}") from error
        self.meshes = (folder.resolve() / self.record.meshes).resolve() if self.record.meshes else None
        self.paths, self.keys, self.rejected = self._shard.ids, self._shard.keys, self._shard.rejected
        self.places = {path: place for place, path in enumerate(self.paths)}
        self.coarse = read_strings(self._file, "coarse")
        self.extents = self._file["extents"][()]

    def row(self, path: str) -> Arrays:
        row = {name: self._shard.read(name, self.places[path]) for name in self._shard.arrays}
        return {"foundation": row.pop("features"), "share": WHOLE, **row} if self.of_first_release else row

    def features(self) -> Arrays:
        """Backbone -> a row for each part."""
        names = {name: "features" if self.of_first_release else name for name in self.record.spec.networks}
        return {backbone: self._file["arrays"][name][()] for backbone, name in names.items()}

    @cached_property
    def shares(self) -> np.ndarray:
        return WHOLE.repeat(len(self.paths)) if self.of_first_release else self._file["ranking/shares"][()]

    def signatures(self) -> np.ndarray:
        return self._file["ranking/signatures"][()]

    def ranking(self) -> Arrays:
        return {name: data[()] for name, data in self._file["ranking"].items()} | {"shares": self.shares}

    def close(self) -> None:
        self._file.close()


def write_store(
    folder: Path, record: Record, rows: Path, coarse: Sequence[str], rejected: Mapping[str, str], threads: int
) -> None:
    """Fit the ranking to a finished shard, and put the index in place."""
    from hert.search.ranking import fit_ranking

    settings = record.spec.settings
    with Rows([rows]) as made:
        paths = made.ids
        features = {backbone: made.read(backbone, paths) for backbone in record.spec.networks}
        signatures, shares, extents = (made.read(name, paths) for name in ("signature", "share", "extents"))
    ranking = fit_ranking(features, signatures, shares[:, 0], settings, threads)
    with Shard(rows).file as made_file, create_hdf5(folder / INDEX_FILE, sealed=True) as file:
        file.attrs["record"] = json.dumps(asdict(record))
        for name in ("id", "key", "arrays"):
            file.copy(made_file[name], name)
        write_strings(file, "rejected/id", rejected)
        write_strings(file, "rejected/cause", rejected.values())
        write_strings(file, "coarse", coarse)
        file["extents"] = extents * np.array([[millimetres(path, settings.unit)] for path in paths])
        for name, array in ranking.items():
            file[f"ranking/{name}"] = array


def _upgraded(record: dict[str, Any]) -> dict[str, Any]:
    recipe = record["recipe"]
    preprocessing, backbone, method = recipe["code_version"]
    spec = {
        "settings": recipe["settings"] | {"backbones": ["foundation"]},
        "networks": {"foundation": {"version": backbone, "weights": recipe["weights"]}},
        "preprocessing_version": preprocessing,
        "isolation_version": 0,
        "method_version": method,
    }
    return {"spec": spec, "meshes": record["meshes"], "contents": record["contents"]}
