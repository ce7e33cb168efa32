"""A file's faces -> its bodies, each with the places of its copies.

The file's own items are split into solids once, however often they are placed. What stays open is then put
together where it stands, since some exporters make an item of each face.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice

import numpy as np

from hert.preprocessing.formats import limits
from hert.preprocessing.mesh import Mesh, MeshError
from hert.preprocessing.motion import moved, rigid_motion
from hert.preprocessing.reading.assembly import join
from hert.preprocessing.reading.cleaning import clean, welded
from hert.preprocessing.reading.polygons import IN_PLACE, Item, Polygons
from hert.preprocessing.seams import members
from hert.preprocessing.solids import Pieces, overlapping, solids
from hert.preprocessing.surface import Surface

_SCRAP_AREA = 1e-4  # an open piece with a smaller share of its item is a scrap
# An assembly has a few kinds of sheet or damaged part. With more, it is one model drawn in patches.
_MOST_OPEN, _MOST_OPEN_SHARE = 2, 0.05
# So is a crowd of different solids that are pushed into each other.
_CROWD, _MOST_OVERLAPPING = 12, 1 / 4
_DOUBLE_SIDED = 1.9  # times as many faces, if those wound the other way are counted too
# How far the vertices of two copies may differ: by their size, and by their coordinates, for float32.
_SAME_BY_SIZE, _SAME_BY_PLACE = 2e-5, 4e-7


@dataclass(frozen=True, eq=False)
class Body:
    mesh: Mesh  # of one copy, where the file has it
    places: np.ndarray  # N x 4 x 4, which carry that copy to each
    volume: float
    names: tuple[str, ...]
    declared: bool  # the file holds it as an item, as opposed to a piece of one

    @cached_property
    def surface(self) -> Surface:
        return Surface.of(self.mesh)

    @cached_property
    def area(self) -> float:
        return float(self.surface.areas.sum())

    @property
    def centres(self) -> np.ndarray:
        """N x 3: of each copy's surface."""
        return self.places[:, :3] @ [*self.mesh.vertices[0] - self.surface.vertices[0], 1]

    def with_copies(self, copies: list[tuple["Body", np.ndarray]]) -> "Body":
        """Each place carries this mesh onto that of the other body."""
        return replace(
            self,
            places=np.concatenate([self.places, *(other.places @ place for other, place in copies)]),
            names=tuple(dict.fromkeys([*self.names, *(name for other, _ in copies for name in other.names)])),
            declared=self.declared or any(other.declared for other, _ in copies),
        )


def bodies_of(whole: Mesh, polygons: Polygons) -> list[Body]:
    """At least one, the largest first. Copies that have the same triangles, in any pose, are one body."""
    items, found = polygons.items(), []
    if len(items) <= limits.PIECES and sum(len(item.places) for item in items) > 1:
        for item in items:
            with suppress(MeshError):  # it has no area
                found += _split(item, clean(item.polygons))
        found = list(islice(chain.from_iterable(map(_by_stretch, _sewn(found))), limits.PIECES))
    found = found or _split(Item(polygons, IN_PLACE, items[0].name if len(items) == 1 else ""), whole)
    return sorted(_merged(found), key=lambda body: -body.area)


def _split(item: Item, mesh: Mesh) -> list[Body]:
    """The places of the result are the item's."""
    pieces_of = mesh
    if len(mesh.faces) < item.polygons.triangle_count:
        both = clean(item.polygons, two_sided=True)
        pieces_of = both if len(both.faces) < _DOUBLE_SIDED * len(mesh.faces) else mesh
    pieces, names = solids(pieces_of), (item.name,)
    closed = np.isfinite(pieces.volumes)
    kept = closed | (pieces.areas > _SCRAP_AREA * pieces.areas.sum())
    closed_kinds, open_kinds = (_kinds(pieces.areas[chosen]) for chosen in (closed, kept & ~closed))
    if (
        not 1 < kept.sum() <= limits.PIECES
        or open_kinds > max(_MOST_OPEN, _MOST_OPEN_SHARE * closed_kinds)
        or (closed_kinds > _CROWD and overlapping(pieces_of, pieces) > _MOST_OVERLAPPING)
    ):
        return [Body(mesh, item.places, pieces.volume, names, declared=True)]
    found = {}  # by their vertices, as each side of a double-sided solid gives a piece
    for number, piece in _meshes(pieces_of, pieces, kept):
        body = Body(piece, item.places, pieces.volumes[number], names, declared=False)
        found[np.sort(piece.vertices, axis=0).tobytes()] = body
    return list(found.values())


def _kinds(areas: np.ndarray) -> int:
    """How many differ by over 0.01%."""
    return int((np.diff(np.sort(np.log(areas)), prepend=-np.inf) > 1e-4).sum())


def _meshes(mesh: Mesh, pieces: Pieces, chosen: np.ndarray) -> Iterator[tuple[int, Mesh]]:
    faces = members(pieces.labels)
    for number in np.flatnonzero(chosen):
        corners = mesh.vertices[mesh.faces[faces[number]].ravel()]
        yield number, clean(Polygons(corners, np.arange(len(corners))))


def _sewn(bodies: list[Body]) -> list[Body]:
    """With solids in place of the open bodies that together enclose them."""
    sheets = [body for body in bodies if np.isnan(body.volume)]
    if len(sheets) < 2:
        return bodies
    placed = join((body.mesh.vertices, body.mesh.faces, body.places) for body in sheets)
    vertices = placed.vertices + 0.0  # -0.0 becomes 0.0
    pool = Mesh(vertices, welded(vertices, placed.corners).reshape(-1, 3))
    pieces = solids(pool)
    owners = np.repeat(np.arange(len(sheets)), [len(body.mesh.faces) * len(body.places) for body in sheets])
    firsts = owners[np.unique(pieces.labels, return_index=True)[1]]
    # A solid within one of them is a piece of a model that was left whole.
    closed = np.isfinite(pieces.volumes) & (np.bincount(pieces.labels, owners != firsts[pieces.labels]) > 0)
    is_used = np.bincount(owners, closed[pieces.labels]) > np.bincount(owners) / 2
    used = {body for body, yes in zip(sheets, is_used, strict=True) if yes}
    return [body for body in bodies if body not in used] + [
        Body(piece, IN_PLACE, pieces.volumes[number], sheets[firsts[number]].names, True)
        for number, piece in _meshes(pool, pieces, closed & (np.cumsum(closed) <= limits.PIECES))
    ]


def _by_stretch(body: Body) -> Iterator[Body]:
    """Moved to its first place, and once more for each other scale or mirroring among its places."""
    places = body.places[np.linalg.det(body.places) != 0]
    linear = places[:, :3, :3]
    squares = (linear.transpose(0, 2, 1) @ linear).reshape(-1, 9)  # which no rotation changes
    sizes, determinants = squares[:, ::4].sum(axis=1, keepdims=True), np.linalg.det(linear)
    stretches = np.column_stack([squares / sizes, np.log(sizes), np.sign(determinants)]) / _SAME_BY_SIZE
    kinds = np.unique(stretches.round().astype(int), axis=0, return_inverse=True)[1].ravel()
    for same in members(kinds) if len(places) else ():
        placed = join([(body.mesh.vertices, body.mesh.faces, places[same[:1]])])
        yield replace(
            body,
            mesh=Mesh(placed.vertices, placed.corners.reshape(-1, 3)),
            places=places[same] @ np.linalg.inv(places[same[0]]),
            volume=body.volume * abs(determinants[same[0]]),
        )


def _merged(bodies: list[Body]) -> list[Body]:
    copies: dict[Body, list[tuple[Body, np.ndarray]]] = {}
    alike: dict[tuple[bytes, int], list[Body]] = defaultdict(list)  # by their faces, and their area to 0.1%
    for body in bodies:
        faces, level = body.mesh.faces.tobytes(), round(1000 * np.log(body.area))
        for first in (first for step in (0, -1, 1) for first in alike[faces, level + step]):
            if (place := _motion(first.mesh.vertices, body.mesh.vertices)) is not None:
                copies[first].append((body, place))
                break
        else:
            alike[faces, level].append(body)
            copies[body] = []
    return [first.with_copies(others) if others else first for first, others in copies.items()]


def _motion(start: np.ndarray, end: np.ndarray) -> np.ndarray | None:
    """The place that carries each vertex to its counterpart, if there is one."""
    place = rigid_motion(start, end)
    allowed = _SAME_BY_SIZE * np.abs(start - start[0]).max() + _SAME_BY_PLACE * np.abs([start, end]).max()
    return place if np.abs(moved(start, place) - end).max() <= allowed else None
