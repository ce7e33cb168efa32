"""The solids that a mesh's faces enclose, and their volumes, whichever way the faces are wound."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from hert.preprocessing.mesh import Mesh
from hert.preprocessing.seams import Sides, connect
from hert.preprocessing.vectors import cross, dot, edge

_LEAK = 0.03  # a shell is closed if its holes leave its volume in doubt by less than this share
_FLAT = 1e-7  # in lengths of a shell: with less mean thickness it holds nothing but rounding
_LOOSE_AREA = 0.05  # the share of a mesh with a volume that may be open sheets
_MOST_CRACKS = 300_000  # free sides
_MOST_SHELLS = 20_000  # all pairs of their boxes are compared
_PROBES = 32
# No face of a real part is parallel to these axes, so rays along them do not graze it.
_ASKEW = np.linalg.qr(np.sqrt([[2, 3, 5], [7, 11, 13], [19, 17, 23]]))[0]


def volume(mesh: Mesh) -> float:
    """Without cavities, or NaN if the surface is open. Where solids overlap, each counts in full."""
    shells = _shells(Sides.of(mesh))
    if shells.areas[~shells.closed].sum() > _LOOSE_AREA * shells.areas.sum():
        return np.nan
    return float(np.nansum(_with_cavities(mesh, shells)[1]))


def solids(mesh: Mesh) -> tuple[np.ndarray, np.ndarray]:
    """The number of each face's piece, and each piece's volume, which is NaN for an open sheet.

    Solids that touch come apart if each has kept its own faces, wound its own way.
    """
    return _with_cavities(mesh, _shells(Sides.of(mesh)))


@dataclass(frozen=True)
class _Shells:
    labels: np.ndarray  # of each face
    signs: np.ndarray  # -1 for a face that is wound against most of its shell
    areas: np.ndarray  # of each shell
    volumes: np.ndarray  # negative if it is wound inwards
    closed: np.ndarray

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
        return cls(labels, signs, areas, volumes, doubt + _FLAT * areas**1.5 < _LEAK * np.abs(volumes))

    def open_faces(self) -> np.ndarray:
        return ~self.closed[self.labels]


def _shells(sides: Sides) -> _Shells:
    """What plain edges leave open is continued where solids touch, and then across cracks."""
    pairs = sides.plain()
    shells = _Shells.of(sides, pairs)
    if (sides.crowds > 2).any() and not shells.closed.all():
        a, b, c = (sides.mesh.vertices - sides.mesh.vertices.mean(axis=0))[sides.mesh.faces.T]
        outwards = shells.signs * np.sign(shells.signs @ (np.cross(a, b) * c).sum(axis=1))
        pairs = np.vstack([pairs, sides.at_junctions(-outwards * shells.open_faces())])
        shells = _Shells.of(sides, pairs)
    free = sides.free()[shells.open_faces()[sides.free() // 3]]
    if (~shells.closed).sum() > 1 and 0 < len(free) <= _MOST_CRACKS:
        shells = _Shells.of(sides, np.vstack([pairs, sides.across_cracks(free)]))
    return shells


def _with_cavities(mesh: Mesh, shells: _Shells) -> tuple[np.ndarray, np.ndarray]:
    """A closed shell that lies wholly within a solid is a cavity of it."""
    volumes, owners = np.where(shells.closed, np.abs(shells.volumes), np.nan), np.arange(len(shells.areas))
    closed = np.argsort(-volumes)[: min(shells.closed.sum(), _MOST_SHELLS)]
    if len(closed) > 1:
        corners = ((mesh.vertices - mesh.vertices[0]) @ _ASKEW)[mesh.faces]
        faces = np.split(np.argsort(shells.labels), np.cumsum(np.bincount(shells.labels)))
        surfaces = [corners[faces[shell]] for shell in closed]
        low, high = (np.array([end(each, (0, 1)) for each in surfaces]).T.copy() for end in (np.min, np.max))
        containers = np.full(len(closed), -1)
        for rank, surface in enumerate(surfaces):  # the largest first, so the nearest container is the last
            if containers[rank] >= 0 and owners[closed[containers[rank]]] == closed[containers[rank]]:
                owners[closed[rank]] = closed[containers[rank]]
            within = np.flatnonzero(((low > low[:, rank, None]) & (high < high[:, rank, None])).all(axis=0))
            if len(within := within[within > rank]):
                inside = _inside(surface, np.concatenate([_probes(surfaces[other]) for other in within]))
                containers[within[inside.reshape(len(within), -1).all(axis=1)]] = rank
    volumes[owners != np.arange(len(owners))] *= -1
    pieces = np.unique(owners, return_inverse=True)[1]
    return pieces[shells.labels], np.bincount(pieces, volumes)


def _probes(corners: np.ndarray) -> np.ndarray:
    """Points of a shell, and just beyond its ends: one that is flush with another is not within it."""
    points = corners.reshape(-1, 3)
    ends = points[np.concatenate([points.argmin(axis=0), points.argmax(axis=0)])]
    spread = corners[np.linspace(0, len(corners) - 1, _PROBES).astype(int)].mean(axis=1)
    return np.vstack([ends + 1e-4 * (ends - ends.mean(axis=0)), spread])


@njit(cache=True)
def _inside(corners: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Whether a ray from each point along z crosses an odd number of the triangles."""
    order = np.argsort(points[:, 0])
    xs, odd = points[order, 0], np.zeros(len(points), np.bool_)
    for a, b, c in corners:
        first, last = np.searchsorted(xs, min(a[0], b[0], c[0])), np.searchsorted(xs, max(a[0], b[0], c[0]))
        for point in order[first:last]:
            x, y, z = points[point, 0], points[point, 1], points[point, 2]
            u = (b[0] - x) * (c[1] - y) - (b[1] - y) * (c[0] - x)
            v = (c[0] - x) * (a[1] - y) - (c[1] - y) * (a[0] - x)
            w = (a[0] - x) * (b[1] - y) - (a[1] - y) * (b[0] - x)
            if u * v > 0 and u * w > 0 and (u * a[2] + v * b[2] + w * c[2]) / (u + v + w) > z:
                odd[point] = not odd[point]
    return odd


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
