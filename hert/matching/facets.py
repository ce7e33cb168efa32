"""A mesh's flat facets, and how far the curved surface that they stand for may lie from each: its slack.

A chord of width w that turns by an angle a from the next lies w a / 8 from its circle. That is applied across
the bends between facets, and along sharp outlines. Facets are used rather than triangles, so that cutting a
coarse mesh's triangles smaller does not make it seem fine.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

from hert.preprocessing.vectors import cross, dot, edge

FLAT = 0.002  # radians; triangles that meet at a smaller angle are one facet
SMOOTH = np.radians(41)  # a larger angle is taken to be meant, as an octagon's is
# Factors on a chord's error. A lone, triangular facet is part of a surface that twists or curves both ways.
SAFETY, LONE_EXTRA = 1.25, 2.5
MOST_EXTRA, MOST_SLACK = 0.003, 0.022  # shares of the diameter; the second allows a circle 12 sides
# A facet far wider than its neighbour is a plane beside a fillet or chamfer. The ratio is TURN over the angle
# between them, within these bounds: only at a slight angle may the narrow one be a sliver of the same curve.
TURN, WIDER = 0.8, (1.5, 10.0)
CHAMFER = np.radians(15)  # at a larger angle, a plane takes the less of the error the wider it is
RINGS = 5  # slack spreads so many facets far, since a sliver shows little of the curve around it


@dataclass(frozen=True)
class Facets:
    areas: np.ndarray
    centres: np.ndarray
    covariances: np.ndarray  # 3 x 3 each
    traits: np.ndarray  # for each triangle: the slack, and the facet's area unless that is lone
    rims: np.ndarray  # the sides that no other triangle shares, as 3 * triangle + first corner


def facets_of(vertices: np.ndarray, faces: np.ndarray, areas: np.ndarray, diameter: float) -> Facets:
    """A hinge is two sides of triangles on one edge."""
    ends = np.column_stack([faces.ravel(), faces[:, [1, 2, 0]].ravel()]).astype(np.int64)
    keys = np.minimum(*ends.T) * len(vertices) + np.maximum(*ends.T)
    order = np.argsort(keys)
    keys = keys[order]
    # Where bodies touch, up to four triangles share an edge.
    hinges = np.vstack([order[np.flatnonzero(keys[n:] == keys[:-n])[:, None] + [0, n]] for n in (1, 2, 3)])
    bends, across = _bends(vertices, faces, hinges)
    labels = _joined(len(faces), hinges[bends < FLAT] // 3)
    facet_areas, centres, covariances = _moments(vertices, faces, areas, labels)

    wings = labels[hinges // 3]
    bent = (bends < SMOOTH) & (wings[:, 0] != wings[:, 1])
    lengths = np.linalg.norm(np.subtract(*vertices[ends[hinges[bent, 0]].T]), axis=1)
    wings, widths = wings[bent], _widths(wings[bent], across[bent], covariances)
    shares, is_narrow = _bend_errors(bends[bent, None], lengths[:, None], widths)
    errors = np.bincount(wings.ravel(), shares.ravel(), len(centres)) / facet_areas

    is_rim = np.bincount(hinges.ravel(), minlength=len(ends)) == 0
    is_sharp = np.bincount(hinges[bends < SMOOTH].ravel(), minlength=len(ends)) == 0
    sharp, is_first = order[is_sharp[order]], np.diff(keys[is_sharp[order]], prepend=-1) != 0
    along = _outline_errors(vertices, ends[sharp[is_first]])[np.cumsum(is_first) - 1]
    # A plane does not take the error of its round outline, since a washer's thickness is exact.
    counts = is_rim[sharp] | (errors[labels[sharp // 3]] > along / WIDER[1])
    np.maximum.at(errors, labels[sharp[counts] // 3], along[counts])

    errors, is_lone = _spread(errors, wings, is_narrow), _is_triangular(facet_areas, covariances)
    extra = is_lone * np.minimum(LONE_EXTRA * errors, MOST_EXTRA * diameter)
    slack = np.minimum(SAFETY * errors + extra, MOST_SLACK * diameter)
    traits = np.column_stack([slack, facet_areas * ~is_lone])[labels]
    return Facets(facet_areas, centres, covariances, traits, np.flatnonzero(is_rim))


def _bend_errors(bends: np.ndarray, lengths: np.ndarray, widths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For the two facets at each hinge: half its error times its area, and if it is part of the curve."""
    widest = widths[:, ::-1] * np.clip(TURN / np.maximum(bends, FLAT), *WIDER)
    fading = np.where(bends > CHAMFER, widest / (widths + 1e-300), 1)
    return bends * lengths * np.where(widths <= widest, widths, fading * widest) ** 2 / 16, widths <= widest


def _is_triangular(areas: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    """The two variances of any triangle multiply to its squared area over 108."""
    products = (np.einsum("fii->f", covariances) ** 2 - np.einsum("fij,fij->f", covariances, covariances)) / 2
    return np.abs(108 * products - areas**2) <= 0.01 * areas**2


@njit(cache=True, nogil=True)
def _bends(vertices: np.ndarray, faces: np.ndarray, hinges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The angle at each hinge, whichever way its triangles are wound, and the way across it in each."""
    bends, across = np.empty(len(hinges)), np.empty((len(hinges), 2, 3))
    for hinge in range(len(hinges)):
        face, corner = divmod(hinges[hinge, 0], 3)
        start, cosine = faces[face, corner], 0.0
        along = edge(vertices, start, faces[face, (corner + 1) % 3])
        for wing in range(2):
            face, corner = divmod(hinges[hinge, wing], 3)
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
def _widths(wings: np.ndarray, across: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    """Of the two facets at each hinge, as if they were rectangles."""
    variances = np.zeros(wings.shape)
    for hinge in range(len(wings)):
        for wing in range(2):
            for i in range(3):
                for j in range(3):
                    product = across[hinge, wing, i] * across[hinge, wing, j]
                    variances[hinge, wing] += product * covariances[wings[hinge, wing], i, j]
    return np.sqrt(12 * np.abs(variances))


@njit(cache=True, nogil=True)
def _outline_errors(vertices: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Of each edge, from the turns at those of its ends where just one other edge goes on."""
    errors, degrees = np.zeros(len(edges)), np.zeros(len(vertices), np.int32)
    latest = np.full(len(vertices), -1)
    for number in range(len(edges)):
        for end in range(2):
            degrees[edges[number, end]] += 1
    for number in range(len(edges)):
        for end in range(2):
            vertex = edges[number, end]
            other, latest[vertex] = latest[vertex], number
            if other >= 0 and degrees[vertex] == 2:
                u = edge(vertices, vertex, edges[number, 1 - end])
                v = edge(vertices, edges[other, 0] + edges[other, 1] - vertex, vertex)
                turn = np.arctan2(np.sqrt(dot(cross(u, v), cross(u, v))), dot(u, v))
                if turn < SMOOTH:
                    error = turn * np.sqrt(min(dot(u, u), dot(v, v))) / 8
                    errors[number], errors[other] = max(errors[number], error), max(errors[other], error)
    return errors


@njit(cache=True, nogil=True)
def _spread(errors: np.ndarray, wings: np.ndarray, is_narrow: np.ndarray) -> np.ndarray:
    for _ in range(RINGS):
        before = errors.copy()
        for hinge in range(len(wings)):
            for wing in range(2):
                if is_narrow[hinge, wing]:
                    facet = wings[hinge, wing]
                    errors[facet] = max(errors[facet], before[wings[hinge, 1 - wing]])
    return errors
