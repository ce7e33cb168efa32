"""A mesh's flat facets, and how far the curved surface that they stand for may lie from each."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from hert.preprocessing.vectors import cross, dot, edge

FLAT = 0.002  # radians; triangles that meet at a smaller angle are one facet
SMOOTH = np.radians(41)  # facets that meet at a larger angle are taken to be meant so, as an octagon's are
SAFETY = 1.5  # on the chord error of a circle, since surfaces that curve both ways stray farther
MOST_WIDER = 4.0  # a facet so much wider than its neighbour is a plane that runs into a fillet


@dataclass(frozen=True)
class Facets:
    areas: np.ndarray
    centres: np.ndarray
    covariances: np.ndarray  # 3 x 3 each
    slack: np.ndarray  # of each triangle: its facet's chord error
    rims: np.ndarray  # the sides that no other triangle shares, as 3 * triangle + first corner


def facets_of(vertices: np.ndarray, faces: np.ndarray, areas: np.ndarray) -> Facets:
    starts, ends = faces.ravel().astype(np.int64), faces[:, [1, 2, 0]].ravel()
    edges = np.minimum(starts, ends) * len(vertices) + np.maximum(starts, ends)
    order = np.argsort(edges)
    edges = edges[order]
    shared = np.r_[False, edges[1:] == edges[:-1], False]
    hinges = np.flatnonzero(shared[1:-1] & ~shared[:-2] & ~shared[2:])  # edges of just two triangles
    sides = np.column_stack([order[hinges], order[hinges + 1]])
    bends, across = _bends(vertices, faces, sides)
    labels = _joined(len(faces), sides[bends < FLAT] // 3)
    facet_areas, centres, covariances = _moments(vertices, faces, areas, labels)
    slack = _chord_errors(labels[sides // 3], bends, across, covariances)
    return Facets(facet_areas, centres, covariances, slack[labels], order[~shared[1:] & ~shared[:-1]])


@njit(cache=True, nogil=True)
def _bends(vertices: np.ndarray, faces: np.ndarray, sides: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The angle at each hinge, whichever way its triangles are wound, and the way across it in each."""
    bends, across = np.empty(len(sides)), np.empty((len(sides), 2, 3))
    for hinge in range(len(sides)):
        face, corner = divmod(sides[hinge, 0], 3)
        start, cosine = faces[face, corner], 0.0
        along = edge(vertices, start, faces[face, (corner + 1) % 3])
        for wing in range(2):
            face, corner = divmod(sides[hinge, wing], 3)
            way = cross(cross(along, edge(vertices, start, faces[face, (corner + 2) % 3])), along)
            length = np.sqrt(dot(way, way)) + 1e-300
            for axis in range(3):
                across[hinge, wing, axis] = way[axis] / length
        for axis in range(3):
            cosine -= across[hinge, 0, axis] * across[hinge, 1, axis]
        bends[hinge] = np.arccos(min(max(cosine, -1.0), 1.0))
    return bends, across


@njit(cache=True, nogil=True)
def _joined(count: int, pairs: np.ndarray) -> np.ndarray:
    """Numbers from 0 for so many things, equal for those that the pairs connect."""
    parents = np.arange(count)
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        while parents[a] != parents[b]:  # Rem's union: a parent is always the lower number
            if parents[a] < parents[b]:
                a, b = b, a
            above = parents[a]
            parents[a] = parents[b]
            a = above
    labels = 0
    for thing in range(count):
        is_root = parents[thing] == thing
        parents[thing] = labels if is_root else parents[parents[thing]]
        labels += is_root
    return parents


@njit(cache=True, nogil=True)
def _moments(
    vertices: np.ndarray, faces: np.ndarray, areas: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    count = labels.max() + 1
    totals, centres, covariances = np.zeros(count), np.zeros((count, 3)), np.zeros((count, 3, 3))
    for face in range(len(faces)):
        totals[labels[face]] += areas[face] + 1e-300
    for stage in range(2):  # the midpoints of a triangle's sides give its first two moments exactly
        for face in range(len(faces)):
            facet = labels[face]
            weight = (areas[face] + 1e-300) / totals[facet] / 3
            for corner in range(3):
                a, b = faces[face, corner], faces[face, (corner + 1) % 3]
                for i in range(3):
                    middle = (vertices[a, i] + vertices[b, i]) / 2
                    if stage == 0:
                        centres[facet, i] += weight * middle
                    for j in range(3 * stage):
                        other = (vertices[a, j] + vertices[b, j]) / 2 - centres[facet, j]
                        covariances[facet, i, j] += weight * (middle - centres[facet, i]) * other
    return totals, centres, covariances


@njit(cache=True, nogil=True)
def _chord_errors(
    wings: np.ndarray, bends: np.ndarray, across: np.ndarray, covariances: np.ndarray
) -> np.ndarray:
    """A chord of width w that turns by an angle a from the next lies w a / 8 from its circle."""
    errors, widths = np.zeros(len(covariances)), np.empty(2)
    for hinge in range(len(wings)):
        if FLAT <= bends[hinge] < SMOOTH and wings[hinge, 0] != wings[hinge, 1]:
            for wing in range(2):
                facet, variance = wings[hinge, wing], 0.0
                for i in range(3):
                    for j in range(3):
                        variance += across[hinge, wing, i] * covariances[facet, i, j] * across[hinge, wing, j]
                widths[wing] = np.sqrt(12 * abs(variance))  # as of a rectangle
            for wing in range(2):
                if widths[wing] <= MOST_WIDER * widths[1 - wing]:
                    facet = wings[hinge, wing]
                    errors[facet] = max(errors[facet], SAFETY * widths[wing] * bends[hinge] / 8)
    return errors
