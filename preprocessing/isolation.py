"""Finding the part in a file that also holds far specks, a ground plane, or copies on a print plate.

Search uses this; benchmarks take each file whole. No rule depends on how the file is turned or scaled.
After a change, raise ISOLATION_VERSION in hert/search/spec.py.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hert.preprocessing.mesh import Mesh
from hert.preprocessing.seams import Sides, connect
from hert.preprocessing.signature import signature
from hert.preprocessing.surface import Surface

# Specks. Gaps are in diameters of the part. The farther away they lie, the larger they may be.
NEAR = 0.25  # what lies within this gap always belongs to the part
SPECK_SHARE = 0.02  # of the whole area at a gap of 1; it grows with the square of the gap
MOST_SPECK_SHARE = 0.25

# Ground. A real base plate or board has thickness, so a slab must dwarf the part by more than a sheet.
SHEET, SLAB = 0.001, 0.025  # the greatest thickness of each, as a share of its width
SHEET_WIDTH, SLAB_WIDTH = 2.0, 2.8  # the least width of each, in lengths of the part
MOST_OBLONG = 2.1  # length over width

# Copies.
MOST_BODIES = 2000  # all pairs of them are compared
SAME_AREA = 0.01
SAME_SIGNATURE = 0.01
AREAS_ASKED = 8
# Bodies so near, in diameters of the largest, are one piece. The wider gaps are for parts with loose bodies.
PIECE_GAPS = (0.002, 0.03, 0.2)


def isolate(mesh: Mesh) -> Mesh:
    """The part, or one copy of it. If there is nothing to take away, `mesh` itself."""
    labels = _body_of_each_face(mesh)
    if not labels.any():
        return mesh
    bodies = _Bodies.of(mesh, labels)
    everything, widest = np.arange(len(bodies.areas)), int(bodies.radii.argmax())
    kept = _without_specks(bodies, np.delete(everything, widest))
    if not _is_ground(bodies, widest, kept):
        kept = _without_specks(bodies, everything)
    kept = _one_copy(bodies, kept)
    return mesh if len(kept) == len(everything) else bodies.mesh(kept)


@dataclass(frozen=True)
class _Bodies:
    """The pieces of a mesh whose faces hang together by edges, each with a ball around it."""

    whole: Mesh
    faces: list[np.ndarray]  # the numbers of each body's faces
    areas: np.ndarray
    centres: np.ndarray
    radii: np.ndarray

    @classmethod
    def of(cls, mesh: Mesh, labels: np.ndarray) -> "_Bodies":
        order = np.argsort(labels, kind="stable")
        starts = np.flatnonzero(np.diff(labels[order], prepend=-1))
        weights, corners = Surface.of(mesh).areas + np.finfo(float).tiny, mesh.vertices[mesh.faces]
        areas = np.bincount(labels, weights)
        shares = weights / areas[labels]
        centres = np.add.reduceat((corners.mean(axis=1) * shares[:, None])[order], starts)
        reach = np.linalg.norm(corners - centres[labels, None], axis=2).max(axis=1)
        radii = np.maximum.reduceat(reach[order], starts)
        return cls(mesh, np.split(order, starts[1:]), areas, centres, radii)

    def mesh(self, chosen: np.ndarray | list[int]) -> Mesh:
        faces = self.whole.faces[np.sort(np.concatenate([self.faces[body] for body in chosen]))]
        used, renumbered = np.unique(faces, return_inverse=True)
        return Mesh(self.whole.vertices[used], renumbered.reshape(-1, 3).astype(np.int32))


def _body_of_each_face(mesh: Mesh) -> np.ndarray:
    """A shared corner does not join two faces: a part and its ground may both have one at the origin."""
    sides = Sides.of(mesh)
    shared = np.flatnonzero(np.diff(sides.edges) == 0)
    neighbours = np.stack([sides.order[shared], sides.order[shared + 1]], axis=1) // 3
    return connect(len(mesh.faces), neighbours, np.zeros(len(shared), bool))[0]


def _without_specks(bodies: _Bodies, chosen: np.ndarray) -> np.ndarray:
    """Grow the part from the middle of the surface outwards, until all that is left is small and far."""
    areas, centres, radii = bodies.areas[chosen], bodies.centres[chosen], bodies.radii[chosen]
    shares = areas / areas.sum()
    inside = np.arange(len(chosen)) == np.linalg.norm(centres - shares @ centres, axis=1).argmin()
    while not inside.all():
        distances = np.linalg.norm(centres - np.average(centres[inside], 0, areas[inside]), axis=1)
        radius = (distances + radii)[inside].max()
        gaps = (distances - radii - radius) / (2 * radius)
        gap = gaps[~inside].min()
        if gap > NEAR and shares[~inside].sum() <= min(SPECK_SHARE * gap**2, MOST_SPECK_SHARE):
            break
        inside |= gaps <= max(gap, NEAR)
    return chosen[inside]


def _is_ground(bodies: _Bodies, body: int, others: np.ndarray) -> bool:
    """Whether the body is a plain sheet or slab, far wider than the part, on which the others stand."""
    if bodies.radii[body] < SHEET_WIDTH / 2 * bodies.radii[others].max():
        return False
    ground, standing, centre = bodies.mesh([body]), bodies.mesh(others), bodies.centres[body]
    surface = Surface.of(ground)
    variances, axes = np.linalg.eigh(surface.covariance)  # the first axis points across the ground
    own, theirs = (ground.vertices - centre) @ axes, (standing.vertices - centre) @ axes
    thickness, width = np.ptp(own[:, 0]), np.sqrt(12 * abs(variances[1]))  # the width of a rectangle
    if thickness >= SLAB * width or variances[2] > MOST_OBLONG**2 * variances[1]:
        return False

    if thickness <= SHEET * width:  # copies may fill a sheet, but on a slab they may be its feet or posts
        length, least_width = _length(bodies.mesh(_one_copy(bodies, others))), SHEET_WIDTH
    elif theirs[:, 0].min() < own[:, 0].min() and theirs[:, 0].max() > own[:, 0].max():
        return False  # it goes through the slab, as an axle goes through a disc
    else:
        length, least_width = _length(standing), SLAB_WIDTH
    clearance, height = np.abs(theirs[:, 0]).min() - thickness / 2, np.abs(theirs[:, 0]).max() - thickness / 2
    if width < least_width * length or clearance > 2 * length or height < SHEET * length:
        return False

    from scipy.spatial import ConvexHull

    outline = ConvexHull(own[:, 1:])
    overhang = (theirs[:, 1:] @ outline.equations[:, :2].T + outline.equations[:, 2]).max()
    # Holes and cut-outs mark a real plate: seen from above, its faces do not fill its outline.
    layers = (
        np.abs(surface.normals(np.arange(len(ground.faces))) @ axes[:, 0]) @ surface.areas / outline.volume
    )
    return bool(overhang <= length and min(abs(layers - 1), abs(layers - 2)) < 1e-4)


def _length(mesh: Mesh) -> float:
    """The longest side of the box along its principal axes."""
    return np.ptp(mesh.vertices @ np.linalg.eigh(Surface.of(mesh).covariance)[1], axis=0).max()


def _one_copy(bodies: _Bodies, chosen: np.ndarray) -> np.ndarray:
    """The bodies of one piece, if they form separate pieces of one shape. Otherwise all of them."""
    # Among n copies each area occurs n times. The largest bodies are asked, since rounding blurs tiny ones.
    areas = np.sort(-np.log(bodies.areas[chosen]))
    runs = np.diff(np.flatnonzero(np.diff(areas, prepend=-np.inf, append=np.inf) > SAME_AREA))
    if np.gcd.reduce(runs[:AREAS_ASKED]) == 1 or len(chosen) > MOST_BODIES:
        return chosen
    for labels in _pieces(bodies, chosen):
        first, *rest = (chosen[labels == label] for label in range(labels.max() + 1))
        if not rest:
            break
        if np.ptp(np.log(np.bincount(labels, bodies.areas[chosen]))) <= SAME_AREA:
            shape = signature(bodies.mesh(first))
            if all(np.linalg.norm(signature(bodies.mesh(one)) - shape) <= SAME_SIGNATURE for one in rest):
                return first
    return chosen


def _pieces(bodies: _Bodies, chosen: np.ndarray) -> Iterator[np.ndarray]:
    """Ever coarser numberings of the bodies. Those whose convex hulls are near share a number."""
    from scipy.spatial.distance import cdist

    centres, radii = bodies.centres[chosen], bodies.radii[chosen]
    size, labels = 2 * radii.max(), np.arange(len(chosen))
    corners = [bodies.mesh([body]).vertices / size for body in chosen]
    least_gaps = (cdist(centres, centres) - radii - radii[:, None]) / size
    for reach in PIECE_GAPS:
        for a, b in np.argwhere(np.triu(least_gaps <= reach, 1)):
            if labels[a] != labels[b] and _gap_between_hulls(corners[a], corners[b]) <= reach:
                labels[labels == labels[b]] = labels[a]
        yield np.unique(labels, return_inverse=True)[1]


def _gap_between_hulls(a: np.ndarray, b: np.ndarray) -> float:
    """The least distance from a weighted mean of the points `a` to one of `b`."""
    from scipy.optimize import nnls

    heavy = 100  # the weight of the two equations that make each set's weights sum to 1
    sums = np.repeat(heavy * np.eye(2), [len(a), len(b)], axis=1)
    return nnls(
        np.vstack([np.vstack([a - a[0], a[0] - b]).T, sums]), [0, 0, 0, heavy, heavy], maxiter=10_000
    )[1]
