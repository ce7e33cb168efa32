"""The Python interface: build an index, open it, search it."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Literal, Self

import numpy as np
from loky import cpu_count

from hert.errors import HertError
from hert.methods.plus.formulas import unit as direction
from hert.parallel import ordered_map
from hert.preprocessing.formats import suffix_of
from hert.preprocessing.mesh import Mesh
from hert.preprocessing.packing import unpack
from hert.preprocessing.settings import Up
from hert.running.workers import Failure, Workers
from hert.search.encoding.encoder import Encoder, measure
from hert.search.finding.model import Model
from hert.search.finding.ranking import nearest
from hert.search.finding.selection import Selector
from hert.search.finding.words import photo_query, words_query
from hert.search.given import MeshLike, Refused, named, require_unit
from hert.search.originals import open_original, read_original
from hert.search.parts import Hit, Limits, Part, Query
from hert.search.sameness.duplicates import Duplicate, find_duplicates
from hert.search.settings import Unit, millimetres
from hert.search.shapes import Shape
from hert.search.store.reader import Store, broken_files, open_store
from hert.search.user_table.table import column_names
from hert.storage.digests import Digests

if TYPE_CHECKING:
    from hert.matching import Comparison
    from hert.search.finding.photos import Photo

_log = logging.getLogger("hert")


class Index:
    """An index as it was when opened. Any thread may use it. The model loads when a mesh first needs it."""

    def __init__(self, folder: Path, store: Store, threads: int, meshes: Path | None) -> None:
        self.folder, self.store, self.threads = folder.absolute(), store, threads
        self.spec, self.state = store.record.spec, store.record.generation
        self.settings, self.meshes, self._moved_meshes = self.spec.settings, meshes or store.meshes, meshes
        self.selector = Selector(store)
        # One more than render at once, so that reading a part's surface never waits behind them.
        self.workers, self._owns_workers = Workers(threads + 1, self.settings.seconds_per_mesh), True
        self._loaded: Encoder | None = None
        self._loading = threading.Lock()

    def latest(self) -> "Index":
        """This index, or else the index as an update has left it, which then is the one to close."""
        if (store := open_store(self.folder, self.store)) is self.store:
            return self
        newer = Index(self.folder, store, self.threads, self._moved_meshes)
        newer.workers, self._owns_workers = self.workers, False
        if newer.spec == self.spec:
            newer._loaded = self._loaded
        return newer

    def search(self, mesh: MeshLike | Query, k: int = 10, **limits: Any) -> list[Hit]:
        """The k nearest parts that meet the limits (see `Limits`), with the query's copies first."""
        if k < 1:
            raise HertError(f"k is {k}, and must be 1 or more")
        chosen, query = Limits(**limits), self.as_query(mesh)
        return nearest(self, query, self.selector.allowed(query, chosen), k)

    def parts(
        self, text: str = "", offset: int = 0, limit: int = 60, **limits: Any
    ) -> tuple[int, list[Part]]:
        """How many files meet the limits and have these words in their path or in a product's name, in any
        order and case; and a page of them, in the order of their paths, each by its first such body."""
        allowed, store = self.selector.allowed(None, Limits(**limits)), self.store
        matching = store.named(text.split()) if text.split() else np.arange(len(allowed))
        rows = matching[allowed[matching]][::-1]
        first = np.full(len(allowed), -1)
        first[rows - store.columns["body"][rows]] = rows  # of repeated places, the last one given stays
        rows = first[store.file_rows]
        rows = rows[rows >= 0]
        return len(rows), [store.part(row) for row in rows[offset : offset + limit]]

    def embed(self, mesh: MeshLike | Query) -> np.ndarray:
        """A unit vector, to be compared by the dot product with others of this index or `embeddings`."""
        if (query := self.as_query(mesh)).features.keys() != self.spec.networks.keys() or not query.is_mesh:
            raise HertError(f"{query.name} has no embedding, as it was not rendered for this index")
        return direction(self.model.attach(self.model.place(query.features)))

    def query(self, mesh: MeshLike, unit: Unit | None = None, *, bodies: bool = False) -> Query:
        """Render and embed a mesh once, for any number of searches. `unit` defaults to the index's.

        With `bodies`, it keeps the file's own bodies for `where_used`.
        """

        def encode(given: Any) -> list[Shape] | Failure:
            return self._encoder().encode(given, bodies=bodies, embed_bodies=False)

        return self._read(mesh, unit, encode, bodies)

    def measure(self, mesh: MeshLike, unit: Unit | None = None) -> Query:
        """A query that has the mesh's bodies. It finds only copies, as it needs no model and no Blender."""
        return self._read(mesh, unit, partial(measure, self.spec, self.workers), bodies=True)

    def queries(self, meshes: Iterable[MeshLike], unit: Unit | None = None) -> Iterator[Query | Refused]:
        """`query` for many meshes, on all the index's threads."""

        def attempt(mesh: MeshLike) -> Query | Refused:
            try:
                return self.query(mesh, unit)
            except Refused as refusal:
                return refusal

        return ordered_map(attempt, meshes, self.threads)

    def query_of(self, path: str, body: int = 0) -> Query:
        """A part of the index as a query. It needs neither its file nor the model."""
        shape = self.store.shape(row := self._row(path, body))
        if shape.thumbnail is None:  # a body that was not rendered is shown by its file
            shape = replace(shape, thumbnail=self.thumbnail(path))
        return Query(path, shape, row, self.store.key(row))

    def as_query(self, mesh: MeshLike | Query) -> Query:
        return self._own(mesh) if isinstance(mesh, Query) else self.query(mesh)

    def search_words(self, text: str, k: int = 10, **limits: Any) -> list[Hit]:
        """The parts that look most like what the words describe. It needs the backbone `siglip`."""
        return self.search(words_query(self, text), k, **limits)

    def search_photo(self, photo: "Photo", k: int = 10, **limits: Any) -> list[Hit]:
        """The same for a picture: a file's path, or an open binary file."""
        return self.search(photo_query(self, photo), k, **limits)

    def duplicates(
        self,
        size_within: float | None = None,
        *,
        scaled: bool = False,
        mirrored: bool = False,
        tolerance: float | None = None,
    ) -> list[list[Duplicate]]:
        """Groups of files whose surfaces are the same, as `hert duplicates` lists them."""
        return find_duplicates(self, scaled, mirrored, tolerance, size_within)

    def compare(
        self, a: MeshLike | Query, b: MeshLike | Query, tolerance: float | None = None
    ) -> "Comparison":
        """As `hert.compare`, but either may be a part of the index, from `query_of`."""
        from hert.matching import compare

        first, second = (self.surface(self._measured(one)) for one in (a, b))
        return compare(first, second, tolerance)

    def where_used(self, mesh: MeshLike | Query) -> list[Part]:
        """The files that hold this very part, each with its `count`."""
        from hert.search.sameness.uses import where_used

        query = self._measured(mesh)
        if query.row is None and query.bodies is None:  # it was made for searching, so its surface is split
            surface = self.surface(query)
            query = replace(query, bodies=self.measure((surface.vertices, surface.faces), "mm").bodies)
        return where_used(self, query)

    def part(self, path: str, body: int = 0) -> Part:
        return self.store.part(self._row(path, body))

    def thumbnail(self, path: str, body: int = 0) -> np.ndarray:
        return self.query_of(path, body).thumbnail

    def surface(self, query: Query) -> Mesh:
        """In millimetres, and in its file's axes. A part whose surface was not stored needs its file."""
        if query.shape.surface:
            mesh = unpack(query.shape.surface)
        elif query.row is not None:
            mesh = read_original(self, query.row)
        else:
            raise HertError(f"the surface of {query.name} was not kept")
        return Mesh(mesh.vertices * query.shape.surface_unit, mesh.faces)

    def open_file(self, path: str) -> BinaryIO:
        """The part's file, if its content is still what was indexed."""
        return open_original(self, self._row(path))

    @cached_property
    def paths(self) -> list[str]:
        return self.store.paths()

    @cached_property
    def embeddings(self) -> np.ndarray:
        """A unit row for each of `paths`."""
        return self.model.embedding[self.store.file_rows]

    @property
    def classes(self) -> list[str]:
        return self.selector.classes

    @cached_property
    def columns(self) -> list[str]:
        """Those of the user's table."""
        with self.store.database.connected() as connection:
            return column_names(connection)

    @cached_property
    def rejected(self) -> dict[str, str]:
        """The broken files, each with its cause."""
        return broken_files(self.store.database)

    @cached_property
    def model(self) -> Model:
        return Model(self.store)

    def close(self) -> None:
        if self._owns_workers:
            self.workers.close()
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        return self.store.record.files

    def __contains__(self, path: str) -> bool:
        return self.store.row(path) is not None

    def _row(self, path: str, body: int = 0) -> int:
        if (row := self.store.row(path, body)) is None:
            raise HertError(
                f"'{path}' has no body {body}" if path in self else f"'{path}' is not in the index"
            )
        return row

    def _own(self, query: Query) -> Query:
        """A part's query may be of another state of the index, whose rows have other numbers."""
        if query.row is None or query.key is None:
            return query
        row = self.store.row(query.name, int(query.key.rpartition("/")[2]))
        return replace(query, row=row if row is not None and self.store.key(row) == query.key else None)

    def _measured(self, mesh: MeshLike | Query) -> Query:
        return self._own(mesh) if isinstance(mesh, Query) else self.measure(mesh)

    def _read(
        self,
        mesh: MeshLike,
        unit: Unit | None,
        compute: Callable[[Any], list[Shape] | Failure],
        bodies: bool,
    ) -> Query:
        """Nothing is computed for a file whose content the index holds."""
        require_unit(unit := self.settings.unit if unit is None else unit)
        name, given = named(mesh)
        content = Digests().of_mesh(given) if isinstance(given, Path) and suffix_of(name) else None
        key = content and self.spec.key_of(name, content)
        stored = self.store.shapes.of_file(key, bodies) if key else []
        shapes = stored if stored and stored[0].surface else compute(given)
        if isinstance(shapes, Failure):
            raise Refused(name, shapes.cause, shapes.of_machine)
        whole, *others = (shape.scaled(millimetres(name, unit)) for shape in shapes)
        return Query(name, whole, key=key and f"{key}/0", bodies=tuple(others) if bodies else None)

    def _encoder(self) -> Encoder:
        with self._loading:
            self._loaded = self._loaded or Encoder(self.spec, self.workers, self.threads)
            return self._loaded


def open_index(index: str | Path, *, threads: int | None = None, meshes: str | Path | None = None) -> Index:
    """`threads` defaults to every core. `meshes` is where the indexed folder lies now, if it has moved."""
    return Index(folder := Path(index), open_store(folder), cores(threads), Path(meshes) if meshes else None)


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
    table: str | Path | Literal[False] | None = None,
) -> Index:
    """Index a folder of meshes or a built `data/<set>`, or bring the index up to date, and open it.

    `settings` holds any keys of `IndexSettings`. Whatever is not given stays as the index has it. What was
    kept, removed or left out is logged as warnings. `drop_missing` and `table` are as in `hert index`,
    and `table=False` is `--no-table`.
    """
    from hert.search.indexing.choices import chosen
    from hert.search.indexing.indexer import update_index
    from hert.search.indexing.listing import list_events

    given = chosen(up, unit, model, settings or {})
    file = Path(table) if isinstance(table, str) else table
    for line in list_events(update_index(Path(folder), Path(out), given, cores(threads), drop_missing, file)):
        _log.warning("%s", line)
    return open_index(out, threads=threads)


def cores(threads: int | None) -> int:
    if threads is not None and threads < 1:
        raise HertError(f"threads is {threads}, and must be 1 or more")
    return threads or cpu_count()
