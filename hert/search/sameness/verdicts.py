"""Whether two shapes of an index are the same, by their surfaces. Verdicts and surfaces are remembered."""

from functools import cached_property
from operator import attrgetter
from threading import Lock
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from cachetools import LRUCache, cached

from hert.errors import HertError
from hert.preprocessing.mesh import Mesh
from hert.running.cancelling import check_cancelled
from hert.running.workers import Failure
from hert.search.parts import Query

if TYPE_CHECKING:
    from hert.matching.prepared import Prepared
    from hert.search.index import Index

TWIN_DISTANCE = 0.003  # between signatures, which decide where a surface cannot be had
VERDICTS, TRIANGLES = 100_000, 500_000  # that are remembered; a prepared triangle takes 400 bytes


class Verdict(NamedTuple):
    relation: str  # identical, scaled, mirrored or unverified
    scale: float  # the second's size over the first's
    deviation: float | None  # the largest, in the first's millimetres


class _NoSurface(Exception):
    """Raised rather than returned, so that it is not remembered: a file may come back."""


class Subject:
    """A query or a row, whose surface is read only if it is needed."""

    def __init__(self, index: "Index", given: Query | int) -> None:
        self.index, self._given = index, given
        self.shape = given.shape if isinstance(given, Query) else index.store.measures(given)
        content = given.key if isinstance(given, Query) else index.store.key(given)
        self.key = content or object(), self.shape.surface_unit
        self.is_new = isinstance(given, Query) and (content or "").partition("/")[0] not in index.store.shapes

    @cached_property
    def mesh(self) -> Mesh | None:
        given = self._given
        try:
            return self.index.surface(
                given if isinstance(given, Query) else Query("", self.index.store.shape(given), given)
            )
        except HertError:
            check_cancelled()
            return None

    @cached_property
    def prepared(self) -> "Prepared":
        return _prepared(self)


def judge(a: Subject, b: Subject, tolerance: float | None = None, scaled: bool = True) -> Verdict | None:
    """None for different shapes. Without `scaled`, it may be None for two sizes of one shape too."""
    check_cancelled()
    if a.key[0] == b.key[0]:  # the same content, perhaps taken in another unit
        return Verdict("identical" if a.key == b.key else "scaled", b.key[1] / a.key[1], 0.0)
    try:
        return _measured(a, b, tolerance, scaled)
    except _NoSurface:
        first, second = a.shape.signature, b.shape.signature
        if first is None or second is None or np.linalg.norm(first - second) > TWIN_DISTANCE:
            return None
        return Verdict("unverified", float(f"{b.shape.extents[0] / a.shape.extents[0]:.6g}"), None)


@cached(LRUCache(VERDICTS), key=lambda a, b, *options: (a.key, b.key, *options), lock=Lock())
def _measured(a: Subject, b: Subject, tolerance: float | None, scaled: bool) -> Verdict | None:
    """The worker that has just read a new mesh has Numba loaded, which this process may not need at all."""
    if not a.is_new:
        second = b.prepared  # first, so that Numba is not loaded for a row without a surface
        return _verdict(a.prepared, second, tolerance, scaled)
    found = a.index.workers.call(_in_worker, (_mesh_of(a), _mesh_of(b), tolerance, scaled))
    if isinstance(found, Failure):
        raise _NoSurface
    return found


@cached(LRUCache(TRIANGLES, lambda one: 200 + len(one.surface.faces)), key=attrgetter("key"), lock=Lock())
def _prepared(subject: Subject) -> "Prepared":
    mesh = _mesh_of(subject)
    from hert.matching.prepared import Prepared

    return Prepared(mesh)


def _mesh_of(subject: Subject) -> Mesh:
    if subject.mesh is None:
        raise _NoSurface
    return subject.mesh


def _in_worker(task: tuple[Mesh, Mesh, float | None, bool]) -> Verdict | None:
    from hert.matching.prepared import Prepared

    a, b, tolerance, scaled = task
    return _verdict(Prepared(a), Prepared(b), tolerance, scaled)


def _verdict(a: "Prepared", b: "Prepared", tolerance: float | None, scaled: bool) -> Verdict | None:
    from hert.matching.relation import relate

    match = relate(a, b, tolerance, scaled=scaled)
    return Verdict(match.relation, match.scale, float(f"{match.deviation:.3g}")) if match else None
