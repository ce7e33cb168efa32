"""Whether two shapes of an index are the same, by their surfaces. Verdicts and surfaces are remembered."""

from functools import cached_property
from threading import Lock
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from cachetools import LRUCache, cached

from hert.errors import HertError
from hert.running.cancelling import check_cancelled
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
    pass


class Subject:
    """A query or a row, whose surface is read only if it is needed."""

    def __init__(self, index: "Index", given: Query | int) -> None:
        self._index, self._given = index, given
        self.shape = given.shape if isinstance(given, Query) else index.store.measures(given)
        content = given.key if isinstance(given, Query) else index.store.key(given)
        self.key = content or object(), self.shape.surface_unit

    def prepare(self) -> "Prepared":
        from hert.matching.prepared import Prepared

        given = self._given
        query = given if isinstance(given, Query) else Query("", self._index.store.shape(given), given)
        try:
            return Prepared(self._index.surface(query))
        except HertError as error:
            check_cancelled()
            raise _NoSurface from error

    @cached_property
    def prepared(self) -> "Prepared | None":
        try:
            return _prepared(self)
        except _NoSurface:
            return None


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
    if not a.prepared or not b.prepared:
        raise _NoSurface  # which is not remembered, since the file may come back
    from hert.matching.relation import relate

    match = relate(a.prepared, b.prepared, tolerance, scaled=scaled)
    return Verdict(match.relation, match.scale, float(f"{match.deviation:.3g}")) if match else None


_prepared = cached(
    LRUCache(TRIANGLES, getsizeof=lambda prepared: 200 + len(prepared.surface.faces)),
    key=lambda subject: subject.key,
    lock=Lock(),
)(Subject.prepare)
