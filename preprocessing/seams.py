"""Which faces of a mesh continue each other: at plain edges, where solids touch, and across cracks.

A side is an edge of one face. Side 3 f + c runs from corner c of face f to the next corner.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

from hert.preprocessing.mesh import Mesh

_SAME_ANGLE = 0.01  # radians, between faces that lie on each other
# Two faces that are tessellated apart cut their common curve into different chords.
_CRACK_BY_SIDE, _CRACK_BY_SIZE = 0.15, 0.005  # the widest crack, by the length of a side and of the mesh
_PARALLEL = 0.9  # the least cosine between the two sides of a crack
_NEIGHBOURS = 8
_TRIAL, _LEAST_CRACKS = 100, 0.5  # so many points show whether this share of the free sides are cracks


@dataclass(frozen=True)
class Sides:
    mesh: Mesh
    starts: np.ndarray  # vertices
    ends: np.ndarray
    order: np.ndarray  # the sides, with those of one edge together
    crowds: np.ndarray  # in that order, how many sides share the edge
    edges: np.ndarray  # in that order, a number for the edge

    @classmethod
    def of(cls, mesh: Mesh) -> "Sides":
        starts, ends = mesh.faces.ravel(), np.roll(mesh.faces, -1, axis=1).ravel()
        codes = np.minimum(starts, ends).astype(np.int64) * len(mesh.vertices) + np.maximum(starts, ends)
        order = np.argsort(codes)
        edges = np.cumsum(np.diff(codes[order], prepend=codes[order[0]]) != 0)
        return cls(mesh, starts, ends, order, np.bincount(edges)[edges], edges)

    def plain(self) -> np.ndarray:
        """N x 2 sides that have an edge to themselves."""
        return self.order[self.crowds == 2].reshape(-1, 2)

    def free(self) -> np.ndarray:
        return self.order[self.crowds == 1]

    def vectors(self, sides: np.ndarray) -> np.ndarray:
        return self.mesh.vertices[self.ends[sides]] - self.mesh.vertices[self.starts[sides]]

    def opposed(self, pairs: np.ndarray) -> np.ndarray:
        """Whether the two faces are wound against each other: their sides then run the same way."""
        a, b = pairs.T
        same_way = self.starts[a] == self.starts[b]
        apart = np.flatnonzero(~same_way & (self.starts[a] != self.ends[b]))
        same_way[apart] = np.einsum("ij,ij->i", self.vectors(a[apart]), self.vectors(b[apart])) > 0
        return same_way

    def at_junctions(self, facing: np.ndarray) -> np.ndarray:
        """At edges of over two faces, N x 2 sides whose faces look at each other with none between them.

        `facing` is 1 for a face that looks along its normal, -1 for the reverse, and 0 to leave it out.
        """
        chosen = (self.crowds > 2) & (facing[self.order // 3] != 0)
        sides, edges = self.order[chosen], self.edges[chosen]
        rising = np.where(self.starts[sides] < self.ends[sides], 1, -1)
        axes = self.vectors(sides) * rising[:, None]
        axes /= np.linalg.norm(axes, axis=1, keepdims=True)
        wings = np.cross(axes, self.vectors(sides - sides % 3 + (sides + 1) % 3))
        first = wings[np.searchsorted(edges, edges)]
        angles = np.arctan2((np.cross(first, wings) * axes).sum(axis=1), (first * wings).sum(axis=1))
        # Going round the edge, a face opens a wedge or closes one. Of two at one angle, the closing is first.
        opens = rising * facing[sides // 3] > 0
        around = np.lexsort(((angles + _SAME_ANGLE * opens) % (2 * np.pi), edges))
        sides, opens = sides[around], opens[around]
        following = np.arange(1, len(sides) + 1)
        last = np.diff(edges, append=-1) != 0
        following[last] = np.searchsorted(edges, edges[last])
        return np.stack([sides, sides[following]], axis=1)[opens & ~opens[following]]

    def across_cracks(self, free: np.ndarray) -> np.ndarray:
        """N x 2 of the free sides that run along each other, the nearest first. None if most have no such."""
        from scipy.spatial import KDTree

        vectors, origins = self.vectors(free), self.mesh.vertices[self.starts[free]]
        lengths = np.linalg.norm(vectors, axis=1)
        directions = vectors / lengths[:, None]
        widest = np.minimum(_CRACK_BY_SIDE * lengths, _CRACK_BY_SIZE * self.mesh.extents.max())
        counts = np.ceil(lengths / lengths.mean()).astype(int)
        owners = np.repeat(np.arange(len(free)), counts)
        along = (np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners] + 0.5) / counts[owners]
        tree = KDTree(origins[owners] + along[:, None] * vectors[owners], balanced_tree=False)
        for step in len(owners) // _TRIAL + 1, 1:
            own, points = owners[::step], tree.data[::step]
            other = owners[tree.query(points, np.arange(1, min(_NEIGHBOURS, len(owners)) + 1))[1]]
            offsets = points[:, None] - origins[other]
            reach = np.einsum("pnk,pnk->pn", offsets, directions[other])
            gaps = np.linalg.norm(offsets - reach[..., None] * directions[other], axis=2)
            parallel = np.abs(np.einsum("pnk,pk->pn", directions[other], directions[own])) >= _PARALLEL
            beside = (reach >= 0) & (reach <= lengths[other]) & (free[other] // 3 != free[own, None] // 3)
            gaps[~(parallel & beside & (gaps <= widest[other]))] = np.inf
            nearest, gaps = other[np.arange(len(own)), gaps.argmin(axis=1)], gaps.min(axis=1)
            if np.isfinite(gaps).mean() < _LEAST_CRACKS:
                return np.empty((0, 2), int)
        return free[np.stack([own, nearest], axis=1)[np.argsort(gaps)[: np.isfinite(gaps).sum()]]]


def members(labels: np.ndarray) -> list[np.ndarray]:
    """For each label, the items that have it, in their order."""
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])


@njit(cache=True)
def connect(count: int, pairs: np.ndarray, opposed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A label for each set of linked items, and signs that differ where a link is `opposed`.

    Of links that contradict each other, the earlier holds.
    """
    parents, signs = np.arange(count), np.ones(count, np.int8)
    for link in range(len(pairs)):
        a, sign_a = _root(parents, signs, pairs[link, 0])
        b, sign_b = _root(parents, signs, pairs[link, 1])
        if a != b:
            parents[max(a, b)], signs[max(a, b)] = min(a, b), sign_a * sign_b * (-1 if opposed[link] else 1)
    labels, found = np.empty(count, np.int64), 0
    for item in range(count):  # a parent comes before its children
        parent = parents[item]
        if parent == item:
            labels[item], found = found, found + 1
        else:
            labels[item], signs[item] = labels[parent], signs[item] * signs[parent]
    return labels, signs


@njit(inline="always")
def _root(parents: np.ndarray, signs: np.ndarray, item: int) -> tuple[int, int]:
    """Each sign is relative to the parent's. The path is halved on the way."""
    sign = 1
    while parents[item] != item:
        parent = parents[item]
        parents[item], signs[item] = parents[parent], signs[item] * signs[parent]
        sign, item = sign * signs[item], parents[item]
    return item, sign
