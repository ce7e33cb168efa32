"""The Python interface: build an index, open it, search it."""

import logging
import os
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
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
from hert.search.listing import list_events
from hert.search.parts import Hit, Limits, Part, Query, size_of
from hert.search.selection import Selector
from hert.search.settings import MILLIMETRES, Unit, millimetres
from hert.search.shapes import Arrays
from hert.search.store import Store, row_of

if TYPE_CHECKING:
    from hert.search.ranking import Ranking

_log = logging.getLogger("hert")
IN_MEMORY = "the mesh"  # the name of a query that is not a file
# A file; a pair of vertices and faces; or a mesh of trimesh, Open3D or the like, or a trimesh scene.
MeshLike = str | os.PathLike | Any


class Refused(HertError):
    """A query's mesh cannot be used."""

    def __init__(self, name: str, cause: str, of_machine: bool = False) -> None:
        super().__init__(f"{name}: {cause}")
        self.cause, self.of_machine = cause, of_machine


class Index:
    """An index as it was when opened. Any thread may use it. The model loads when a mesh first needs it."""

    def __init__(self, folder: Path, threads: int, meshes: Path | None) -> None:
        self._store, self._threads = Store(folder), threads
        self._spec = self._store.record.spec
        self._workers = Workers(threads, self._spec.settings.seconds_per_mesh)
        self._loaded: Encoder | None = None
        self._loading = threading.Lock()
        self._selector = Selector(self._store.coarse, self._store.extents[:, 0])
        self.settings = self._spec.settings
        self.paths: list[str] = self._store.paths
        self.classes = self._selector.classes
        self.rejected: dict[str, str] = self._store.rejected
        self.meshes = meshes or self._store.meshes

    def search(
        self,
        mesh: MeshLike | Query,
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

    def embed(self, mesh: MeshLike | Query) -> np.ndarray:
        """A unit vector, to be compared by the dot product with others of this index or `embeddings`."""
        features = self._as_query(mesh).features  # first, so that torch is imported beside the worker's start
        return self._ranking.embed(features)

    @property
    def embeddings(self) -> np.ndarray:
        """A unit row for each of `paths`."""
        return self._ranking.embeddings

    def query(self, mesh: MeshLike, unit: Unit | None = None) -> Query:
        """Render and embed a mesh once, for any number of searches. `unit` defaults to the index's."""
        if unit not in (None, *MILLIMETRES):
            raise HertError(f"unit is '{unit}', and must be one of {', '.join(MILLIMETRES)}")
        is_file = isinstance(mesh, str | os.PathLike)
        name, given = (os.fspath(mesh), Path(mesh)) if is_file else (IN_MEMORY, _arrays_of(mesh))
        if isinstance(given, Path) and given.is_dir():
            raise Refused(name, "a folder, not a mesh file")
        encoded = self._encoder().encode(given)
        if isinstance(encoded, Failure):
            raise Refused(name, encoded.cause, encoded.of_machine)
        size = size_of(encoded[0].extents.astype(float) * millimetres(name, unit or self.settings.unit))
        query = self._query(name, size, row_of(encoded[0]))
        return replace(query, whole_signature=encoded[0].whole_signature)

    def queries(self, meshes: Iterable[MeshLike], unit: Unit | None = None) -> Iterator[Query | Refused]:
        """`query` for many meshes, on all the index's threads."""

        def attempt(mesh: MeshLike) -> Query | Refused:
            try:
                return self.query(mesh, unit)
            except Refused as refusal:
                return refusal

        return ordered_map(attempt, meshes, self._threads)

    def query_of(self, path: str) -> Query:
        """A part of the index as a query. It needs neither its file nor the model."""
        return replace(self._query(path, self.part(path).size, self._store.row(path)), row=self._row(path))

    def duplicates(self, size_within: float | None = None, *, scaled: bool = False) -> list[list[Part]]:
        """Groups of parts with one shape and, unless `scaled`, one size to within `size_within` per cent."""
        from hert.search.duplicates import SAME_SIZE, find_duplicates

        if size_within is None and not scaled:
            size_within = SAME_SIZE
        store, limits = self._store, Limits(size_within=size_within)
        groups = find_duplicates(store.signatures(), store.shares, store.extents[:, 0], limits.size_within)
        return [[self._part(row) for row in group] for group in groups]

    def part(self, path: str) -> Part:
        return self._part(self._row(path))

    def thumbnail(self, path: str) -> np.ndarray:
        return self.query_of(path).thumbnail

    def triangles(self, path: str) -> np.ndarray:
        """F x 3 x 3 float32, posed as in the thumbnail. Read from the part's file, if that is unchanged."""
        key = self._store.keys[self._row(path)]
        if self.meshes is None or not (self.meshes / path).is_file():
            raise HertError("its file is not where it was indexed; `hert serve --meshes` names a new place")
        task = self.meshes.absolute() / path, self._store.record.specs, key
        if isinstance(triangles := self._workers.call(read_triangles, task), Failure):
            raise HertError(triangles.cause)
        return triangles

    def close(self) -> None:
        self._workers.close()
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        return len(self.paths)

    def __contains__(self, path: str) -> bool:
        return path in self._store.places

    def _row(self, path: str) -> int:
        if path not in self:
            raise HertError(f"'{path}' is not in the index")
        return self._store.places[path]

    def _part(self, row: int) -> Part:
        size, share = size_of(self._store.extents[row]), float(f"{self._store.shares[row]:.6g}")
        return Part(self.paths[row], self._store.coarse[row], size, share=share)

    def _query(self, name: str, size: tuple[float, ...] | None, row: Arrays) -> Query:
        features = {backbone: row[backbone] for backbone in self._spec.networks}
        return Query(name, size, features, row["signature"], row["thumbnail"], share=row["share"].item())

    def _as_query(self, mesh: MeshLike | Query) -> Query:
        return mesh if isinstance(mesh, Query) else self.query(mesh)

    def _encoder(self) -> Encoder:
        with self._loading:
            self._loaded = self._loaded or Encoder(self._spec, self._workers, self._threads)
            return self._loaded

    @cached_property
    def _ranking(self) -> "Ranking":
        from hert.search.ranking import Ranking, fit_ranking

        store = self._store
        if self._spec.has_usable_fit:
            return Ranking(store.ranking())
        _log.warning("Fitting this release's hert_plus to the index; `hert index` would store the fit.")
        return Ranking(
            fit_ranking(store.features(), store.signatures(), store.shares, self.settings, self._threads)
        )


def _arrays_of(mesh: Any) -> tuple[np.ndarray, np.ndarray]:
    """The vertices and faces of a mesh in memory. The worker checks them as it checks a file's."""
    if hasattr(mesh, "to_mesh"):  # a trimesh scene
        mesh = mesh.to_mesh()
    if hasattr(mesh, "vertices"):  # Open3D calls the faces triangles
        mesh = mesh.vertices, mesh.faces if hasattr(mesh, "faces") else getattr(mesh, "triangles", None)
    if isinstance(mesh, tuple | list) and len(mesh) == 2:
        with suppress(TypeError, ValueError):
            return np.array(mesh[0], float), np.array(mesh[1], float)
    raise Refused(
        IN_MEMORY, "give a file's path, a mesh with vertices and faces, or those two arrays as a pair"
    )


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
    drop_missing: bool = False,
) -> Index:
    """Index a folder of meshes or a built `data/<set>`, or bring the index up to date, and open it.

    `settings` holds any keys of `IndexSettings`. Whatever is not given stays as the index has it. What was
    kept, removed or left out is logged as warnings. `drop_missing` is `hert index --drop-missing`.
    """
    from hert.search.update import chosen, update_index

    given = chosen(up, unit, model, settings or {})
    for line in list_events(update_index(Path(folder), Path(out), given, cores(threads), drop_missing)):
        _log.warning("%s", line)
    return open_index(out, threads=threads)


def cores(threads: int | None) -> int:
    if threads is not None and threads < 1:
        raise HertError(f"threads is {threads}, and must be 1 or more")
    return threads or cpu_count()
