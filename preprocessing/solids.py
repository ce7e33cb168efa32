"""The solids that a mesh's faces enclose, and their volumes, whichever way the faces are wound."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numba import njit

from hert.preprocessing.formats import limits
from hert.preprocessing.mesh import Mesh
from hert.preprocessing.seams import Sides, connect, members
from hert.preprocessing.surface import draw
from hert.preprocessing.vectors import cross, dot, edge

_LEAK = 0.03  # a shell is closed if its holes leave its volume in doubt by less than this share
_TIGHT = 1e-6  # and with less doubt than this, it lacks no face
_FLAT = 1e-7  # in lengths of a shell: with less mean thickness it holds nothing but rounding
_LOOSE_AREA = 0.05  # the share of a mesh with a volume that may be open sheets
_MOST_CRACKS = 300_000  # free sides
_PROBES = 16  # points of a shell that are tested for lying within another
# No face of a real part is parallel to these axes, so rays along them do not graze it.
_ASKEW = np.linalg.qr(np.sqrt([[2, 3, 5], [7, 11, 13], [19, 17, 23]]))[0]


@dataclass(frozen=True)
class Pieces:
    """Solids, each with its cavities, and open sheets."""

    labels: np.ndarray  # of each face
    signs: np.ndarray  # -1 for a face that is wound inwards
    areas: np.ndarray
    volumes: np.ndarray  # NaN for a sheet

    @property
    def volume(self) -> float:
        return total_volume(self.areas, self.volumes)


def solids(mesh: Mesh) -> Pieces:
    """Solids that touch come apart if each has kept its own faces, wound its own way."""
    shells = _shells(Sides.of(mesh))
    owners, own = _owners(mesh, shells), np.arange(len(shells.areas))
    outwards = np.sign(shells.volumes) * np.where(owners == own, 1, -1)
    volumes = np.where(shells.closed, outwards * shells.volumes, np.nan)
    pieces = np.unique(owners, return_inverse=True)[1]
    return Pieces(
        pieces[shells.labels],
        shells.signs * outwards[shells.labels],
        np.bincount(pieces, shells.areas),
        np.bincount(pieces, volumes),
    )


def volume(mesh: Mesh) -> float:
    """Without cavities, or NaN if the surface is open. Where solids overlap, each counts in full."""
    return solids(mesh).volume


def overlapping(mesh: Mesh, pieces: Pieces) -> float:
    """The share of the solids that reach deep into another, judged by a sample of them."""
    closed, faces = np.isfinite(pieces.volumes), members(pieces.labels)
    probed = np.concatenate([_evenly(faces[piece], _PROBES) for piece in _evenly(np.flatnonzero(closed), 32)])
    corners = ((mesh.vertices - mesh.vertices[0]) @ _ASKEW)[mesh.faces]
    a, b, c = corners[probed].transpose(1, 0, 2)
    normals = np.cross(b - a, c - a) * (np.linalg.det(_ASKEW) * pieces.signs[probed, None])
    depths = (pieces.volumes / pieces.areas)[pieces.labels[probed]] / 2  # a quarter of a sheet's thickness
    points = (a + b + c) / 3 - normals * (depths / np.linalg.norm(normals, axis=1))[:, None]
    within_two = ~_inside(corners[closed[pieces.labels]], points)
    return float(within_two.reshape(-1, _PROBES).any(axis=1).mean())


def _evenly(rows: np.ndarray, count: int) -> np.ndarray:
    return rows[np.arange(count) * len(rows) // count]


def total_volume(areas: np.ndarray, volumes: np.ndarray) -> float:
    is_open = areas[np.isnan(volumes)].sum() > _LOOSE_AREA * areas.sum()
    return np.nan if is_open else float(np.nansum(volumes))


@dataclass(frozen=True)
class _Shells:
    labels: np.ndarray  # of each face
    signs: np.ndarray  # -1 for a face that is wound against most of its shell
    areas: np.ndarray  # of each shell
    volumes: np.ndarray  # negative if it is wound inwards
    doubts: np.ndarray  # of the volumes

    @classmethod
    def of(cls, sides: Sides, pairs: np.ndarray) -> "_Shells":
        """Over a closed surface the integral of the normal n is 0, and that of x n' is the volume times I."""
        labels, signs = connect(len(sides.mesh.faces), pairs // 3, sides.opposed(pairs))
        signs *= np.where(np.bincount(labels, signs) < 0, -1, 1)[labels]
        areas, centres, normals, moments = _integrals(sides.mesh.vertices, sides.mesh.faces, labels, signs)
        moments -= centres[:, :, None] * normals[:, None]
        volumes = np.trace(moments, axis1=1, axis2=2) / 3
        doubt = np.abs(moments - volumes[:, None, None] * np.eye(3)).max(axis=(1, 2))
        doubt += np.linalg.norm(normals, axis=1) * np.sqrt(areas) / 6
        return cls(labels, signs, areas, volumes, doubt)

    @property
    def closed(self) -> np.ndarray:
        return self.doubts + _FLAT * self.areas**1.5 < _LEAK * np.abs(self.volumes)

    @property
    def unfinished(self) -> np.ndarray:
        return ~self.closed | (self.doubts > _TIGHT * np.abs(self.volumes))


def _shells(sides: Sides) -> _Shells:
    """What plain edges leave open is continued where solids touch, and then across cracks."""
    pairs = sides.plain()
    shells = _Shells.of(sides, pairs)
    if (sides.crowds > 2).any() and shells.unfinished.any():
        a, b, c = (sides.mesh.vertices - sides.mesh.vertices.mean(axis=0))[sides.mesh.faces.T]
        outwards = shells.signs * np.sign(shells.signs @ (np.cross(a, b) * c).sum(axis=1))
        pairs = np.vstack([pairs, sides.at_junctions(-outwards * shells.unfinished[shells.labels])])
        shells = _Shells.of(sides, pairs)
    free = sides.free()[shells.unfinished[shells.labels[sides.free() // 3]]]
    if shells.unfinished.sum() > 1 and 0 < len(free) <= _MOST_CRACKS:
        cracks = sides.across_cracks(free)
        shells = _Shells.of(sides, np.vstack([pairs, cracks])) if len(cracks) else shells
    return shells


def _owners(mesh: Mesh, shells: _Shells) -> np.ndarray:
    """Each shell's own number, or for a cavity that of the solid which it lies wholly within."""
    owners, closed = np.arange(len(shells.areas)), shells.closed
    if not 1 < closed.sum() <= limits.PIECES:
        return owners
    corners = ((mesh.vertices - mesh.vertices[0]) @ _ASKEW)[
        mesh.faces[np.argsort(shells.labels, kind="stable")]
    ]
    starts = np.append(0, np.cumsum(np.bincount(shells.labels)))
    low, high = (end.reduceat(corners.reshape(-1, 3), 3 * starts[:-1]) for end in (np.minimum, np.maximum))
    bounds, containers = np.hstack([low, -high]).T.copy(), owners.copy()

    @cache
    def probes(shell: int) -> np.ndarray:
        """Over its area, as a pane has only its rim in the frame; and beyond its ends, which may be flush."""
        own = corners[starts[shell] : starts[shell + 1]]
        areas = np.linalg.norm(np.cross(own[:, 1] - own[:, 0], own[:, 2] - own[:, 0]), axis=1)
        spread, points = own[draw(areas, _PROBES)].mean(axis=1), own.reshape(-1, 3)
        ends = points[np.concatenate([points.argmin(axis=0), points.argmax(axis=0)])]
        return np.concatenate([ends + 1e-4 * (ends - spread.mean(axis=0)), spread])

    for shell in np.flatnonzero(closed)[np.argsort(-np.abs(shells.volumes[closed]))]:
        if owners[containers[shell]] == containers[shell]:  # what lies in a cavity is a solid again
            owners[shell] = containers[shell]
        if len(within := np.flatnonzero(closed & (bounds > bounds[:, shell, None]).all(axis=0))):
            inside = _inside(
                corners[starts[shell] : starts[shell + 1]], np.concatenate([*map(probes, within)])
            )
            containers[within[inside.reshape(len(within), -1).all(axis=1)]] = shell
    return owners


def _inside(corners: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Whether a ray from each point along z crosses an odd number of the triangles."""
    order = np.argsort(points[:, 0])
    spans = np.searchsorted(points[order, 0], corners[:, :, 0])
    return _crossings(corners, points, order, spans) % 2 == 1


@njit(cache=True)
def _crossings(corners: np.ndarray, points: np.ndarray, order: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """`spans` are the places of the triangles' corners among the points, in their `order` along x."""
    counts = np.zeros(len(points), np.int64)
    for face in range(len(corners)):
        a, b, c = corners[face, 0], corners[face, 1], corners[face, 2]
        span = spans[face, 0], spans[face, 1], spans[face, 2]
        for point in order[min(span) : max(span)]:
            x, y, z = points[point, 0], points[point, 1], points[point, 2]
            u = (b[0] - x) * (c[1] - y) - (b[1] - y) * (c[0] - x)
            v = (c[0] - x) * (a[1] - y) - (c[1] - y) * (a[0] - x)
            w = (a[0] - x) * (b[1] - y) - (a[1] - y) * (b[0] - x)
            counts[point] += u * v > 0 and u * w > 0 and (u * a[2] + v * b[2] + w * c[2]) / (u + v + w) > z
    return counts


@njit(cache=True)
def _integrals(
    vertices: np.ndarray, faces: np.ndarray, labels: np.ndarray, signs: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Each shell's area, centre, and integrals of n and x n', with x measured from one of its vertices."""
    count = labels.max() + 1
    areas, centres, normals = np.zeros(count), np.zeros((count, 3)), np.zeros((count, 3))
    moments, origins = np.zeros((count, 3, 3)), np.full(count, -1)
    for face in range(len(faces)):
        shell, a = labels[face], faces[face, 0]
        if origins[shell] < 0:
            origins[shell] = a
        u, v = edge(vertices, a, faces[face, 1]), edge(vertices, a, faces[face, 2])
        normal, start = cross(u, v), edge(vertices, origins[shell], a)
        area = np.sqrt(dot(normal, normal)) / 2
        areas[shell] += area
        for i in range(3):
            middle = start[i] + (u[i] + v[i]) / 3
            centres[shell, i] += area * middle
            normals[shell, i] += signs[face] * normal[i] / 2
            for j in range(3):
                moments[shell, i, j] += signs[face] * middle * normal[j] / 2
    return areas, centres / areas.reshape(-1, 1), normals, moments
