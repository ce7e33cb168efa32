"""The Python interface: build an index, open it, search it."""

import threading
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from loky import cpu_count

from hert.errors import HertError
from hert.parallel import ordered_map
from hert.preprocessing.settings import Up
from hert.running.workers import Failure, Workers
from hert.search.encoder import Encoder
from hert.search.geometry import read_triangles
from hert.search.parts import Hit, Limits, Part, Query, size_of
from hert.search.selection import Selector
from hert.search.settings import MILLIMETRES, Unit, millimetres
from hert.search.store import open_store
from hert.storage.hdf5 import read_strings

if TYPE_CHECKING:
    from hert.search.ranking import Ranking


class Refused(HertError):
    """A query's file cannot be used."""

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(f"{name}: {cause}")
        self.cause = cause


class Index:
    """An index as it was when opened. Any thread may use it. The model loads when a file first needs it."""

    def __init__(self, folder: Path, threads: int, meshes: Path | None) -> None:
        self._shard, record = open_store(folder)
        self._recipe, self._threads = record.recipe, threads
        self._workers = Workers(threads, record.recipe.settings.seconds_per_mesh)
        self._loaded: Encoder | None = None
        self._loading = threading.Lock()
        self._rows = {path: row for row, path in enumerate(self._shard.ids)}
        self._coarse = read_strings(self._shard.file, "coarse")
        self._extents = self._shard.file["extents"][()]
        self._selector = Selector(self._coarse, self._extents[:, 0])
        self.settings = record.recipe.settings
        self.paths: list[str] = self._shard.ids
        self.classes = self._selector.classes
        self.rejected: dict[str, str] = self._shard.rejected
        self.meshes = meshes or ((folder / record.meshes).resolve() if record.meshes else None)

    def search(
        self,
        mesh: str | Path | Query,
        k: int = 10,
        *,
        coarse: str | None = None,
        min_size: float | None = None,
        max_size: float | None = None,
        size_within: float | None = None,
    ) -> list[Hit]:
        """The k nearest parts that meet the limits (see `Limits`), with the query's copies first."""
        if k < 1:
            raise HertError(f"k is {k}, and must be 1 or more")
        limits, query = Limits(coarse, min_size, max_size, size_within), self._as_query(mesh)
        found = self._ranking.nearest(query, self._selector.allowed(query, limits), k)
        return [Hit(**vars(self._part(row)), score=score, copy=copy) for row, score, copy in found]

    def embed(self, mesh: str | Path | Query) -> np.ndarray:
        """A unit vector, to be compared by the dot product with others of this index or `embeddings`."""
        features = self._as_query(mesh).features  # first, so that torch is imported beside the worker's start
        return self._ranking.embed(features)

    @property
    def embeddings(self) -> np.ndarray:
        """A unit row for each of `paths`."""
        return self._ranking.embeddings

    def query(self, mesh: str | Path, unit: Unit | None = None) -> Query:
        """Render and embed a file once, for any number of searches. `unit` defaults to the index's."""
        if unit not in (None, *MILLIMETRES):
            raise HertError(f"unit is '{unit}', and must be one of {', '.join(MILLIMETRES)}")
        row = self._encoder().encode(Path(mesh))
        if isinstance(row, str):
            raise Refused(str(mesh), f"a folder, not a mesh file ({row})" if Path(mesh).is_dir() else row)
        size = size_of(row["extents"].astype(float) * millimetres(str(mesh), unit or self.settings.unit))
        return Query(str(mesh), size, row["features"], row["signature"], row["thumbnail"])

    def queries(self, meshes: Iterable[str | Path], unit: Unit | None = None) -> Iterator[Query | Refused]:
        """`query` for many files, on all the index's threads."""

        def attempt(mesh: str | Path) -> Query | Refused:
            try:
                return self.query(mesh, unit)
            except Refused as refusal:
                return refusal

        return ordered_map(attempt, meshes, self._threads)

    def query_of(self, path: str) -> Query:
        """A part of the index as a query. It needs neither its file nor the model."""
        row = self._row(path)
        arrays = {name: self._shard.read(name, row) for name in ("features", "signature", "thumbnail")}
        return Query(path, self._part(row).size, row=row, **arrays)

    def duplicates(self, size_within: float | None = None) -> list[list[Part]]:
        """Groups of parts with one shape; with `size_within` (per cent), of one size too."""
        from hert.search.duplicates import find_duplicates

        signatures, limits = self._shard.file["ranking/signatures"][()], Limits(size_within=size_within)
        groups = find_duplicates(signatures, self._extents[:, 0], limits.size_within)
        return [[self._part(row) for row in group] for group in groups]

    def part(self, path: str) -> Part:
        return self._part(self._row(path))

    def thumbnail(self, path: str) -> np.ndarray:
        return self._shard.read("thumbnail", self._row(path))

    def triangles(self, path: str) -> np.ndarray:
        """F x 3 x 3 float32, posed as in the thumbnail. Read from the part's file, if that is unchanged."""
        key = self._shard.keys[self._row(path)]
        self._recipe.require_current("shard")  # other code might pose it otherwise
        if self.meshes is None or not (self.meshes / path).is_file():
            raise HertError("its file is not where it was indexed; `hert serve --meshes` names a new place")
        triangles = self._workers.call(read_triangles, (self.meshes.absolute() / path, self._recipe, key))
        if isinstance(triangles, Failure):
            raise HertError(triangles.cause)
        return triangles

    def close(self) -> None:
        self._workers.close()
        self._shard.file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        return len(self.paths)

    def __contains__(self, path: str) -> bool:
        return path in self._rows

    def _row(self, path: str) -> int:
        if path not in self:
            raise HertError(f"'{path}' is not in the index")
        return self._rows[path]

    def _part(self, row: int) -> Part:
        return Part(self.paths[row], self._coarse[row], size_of(self._extents[row]))

    def _as_query(self, mesh: str | Path | Query) -> Query:
        return mesh if isinstance(mesh, Query) else self.query(mesh)

    def _encoder(self) -> Encoder:
        with self._loading:
            self._loaded = self._loaded or Encoder(self._recipe, self._workers, self._threads)
            return self._loaded

    @cached_property
    def _ranking(self) -> "Ranking":
        from hert.search.ranking import Ranking

        self._recipe.require_current("fit_methods")
        return Ranking({name: data[()] for name, data in self._shard.file["ranking"].items()})


def open_index(index: str | Path, *, threads: int | None = None, meshes: str | Path | None = None) -> Index:
    """`threads` defaults to every core. `meshes` is where the indexed folder lies now, if it has moved."""
    return Index(Path(index), cores(threads), Path(meshes) if meshes else None)


def build_index(
    folder: str | Path,
    out: str | Path,
    *,
    up: Up | None = None,
    unit: Unit | None = None,
    model: str | None = None,
    settings: Mapping[str, Any] | None = None,
    threads: int | None = None,
) -> Index:
    """Index a folder of meshes or a built `data/<set>`, or bring the index up to date, and open it.

    `settings` holds any keys of `IndexSettings`. Whatever is not given stays as the index has it.
    """
    from hert.search.update import chosen, update_index

    update_index(Path(folder), Path(out), chosen(up, unit, model, settings or {}), cores(threads))
    return open_index(out, threads=threads)


def cores(threads: int | None) -> int:
    if threads is not None and threads < 1:
        raise HertError(f"threads is {threads}, and must be 1 or more")
    return threads or cpu_count()
