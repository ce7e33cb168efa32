"""Where two aligned surfaces differ: their triangles cut finely and marked, and the marks in groups."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from hert.matching.gauge import pulls
from hert.matching.prepared import scale_of
from hert.matching.relation import Pair
from hert.matching.tree import Tree, build_tree, enclosed
from hert.preprocessing.motion import moved

AGREES, ADDED, REMOVED = 0, 1, 2
COARSE, FINE = 1 / 48, 1 / 600  # the longest side of a marked patch, and of one at a mark's border
MOST_PATCHES = 30_000  # that cutting adds to one surface


@dataclass(frozen=True)
class Marked:
    """A surface in the first part's axes."""

    triangles: np.ndarray  # F x 3 x 3 float32
    marks: np.ndarray  # uint8: AGREES, or the second part has material ADDED or REMOVED there
    deviations: np.ndarray  # float32: the distance to the other surface; 0 if it agrees, negative if removed


@dataclass(frozen=True)
class Region:
    kind: Literal["added", "removed"]
    centre: tuple[float, ...]  # of its box, in the first part's axes
    size: tuple[float, ...]  # of that box, along x, y and z
    area: float  # of the surfaces around it
    deviation: float  # the largest


def unmarked(pair: Pair, pose: np.ndarray) -> tuple[Marked, ...]:
    return tuple(
        Marked(triangles, np.zeros(len(triangles), np.uint8), np.zeros(len(triangles), np.float32))
        for part, place in ((pair.a, pair.a.to_file), (pair.b, pair.a.to_file @ pose))
        for triangles in [moved(part.surface.vertices, place).astype(np.float32)[part.surface.faces]]
    )


def mark(pair: Pair, pose: np.ndarray) -> tuple[Marked, ...]:
    sides = [_Patches(pair, side, pose) for side in (0, 1)]
    differing = [side.differing() for side in sides]
    for side, other in zip(sides, reversed(differing), strict=True):
        side.cut(other)
    return tuple(side.marked() for side in sides)


class _Patches:
    """One surface as quadrilaterals. Unlike a thin triangle, a thin one of those can be cut across alone."""

    def __init__(self, pair: Pair, side: int, pose: np.ndarray) -> None:
        self._pair, self._side, self._pose = pair, side, pose
        self._own, self._other = (pair.b, pair.a) if side else (pair.a, pair.b)
        self._to_other = pose if side else np.linalg.inv(pose)
        corners = self._own.surface.vertices[self._own.surface.faces]
        shortest = np.linalg.norm(corners - corners[:, [1, 2, 0]], axis=2).argmin(axis=1)
        self._faces = np.arange(len(corners))
        self._corners = corners[self._faces[:, None], (shortest[:, None] + [0, 1, 2, 2]) % 3]
        self._distances, self._differs = self._gauge(self._corners, self._faces)

    def differing(self) -> Tree | None:
        """The triangles that are known to differ, in the other surface's coordinates."""
        if not (chosen := self._differs.any(axis=1)).any():
            return None
        corners = moved(self._own.surface.vertices[self._own.surface.faces[chosen]], self._to_other)
        normals = self._own.normals[chosen] @ self._to_other[:3, :3].T / scale_of(self._to_other)
        return build_tree(corners, normals, np.zeros((len(corners), 2)))

    def cut(self, beside: Tree | None) -> None:
        """Where a mark ends, and `beside` the other's marks: a hole's lid may lie inside a large triangle."""
        most, longest = len(self._faces) + MOST_PATCHES, self._own.diameter
        while longest > FINE * self._own.diameter:
            longest /= 1.5
            while len(chosen := self._to_cut(longest, beside)):
                if len(self._faces) + len(chosen) > most:
                    return
                self._halve(chosen)

    def _to_cut(self, longest: float, beside: Tree | None) -> np.ndarray:
        chosen = np.flatnonzero(_lengths(self._corners).max(axis=1) > longest)
        some, every = self._differs[chosen].any(axis=1), self._differs[chosen].all(axis=1)
        wanted = some & (~every | (longest > COARSE * self._own.diameter / 1.5))
        if beside:
            probes = np.pad(self._corners[chosen[~some]].mean(axis=1), ((0, 0), (0, 5)))
            wanted[~some] = pulls(beside, probes, np.eye(4), 2 * longest)[:, 6] < longest
        return chosen[wanted]

    def _halve(self, chosen: np.ndarray) -> None:
        corners = self._corners[chosen]
        turned = _lengths(corners).argmax(axis=1) % 2 == 1
        corners[turned] = np.roll(corners[turned], 1, axis=1)
        a, b, c, d = corners.transpose(1, 0, 2)
        near, far = (a + b) / 2, (c + d) / 2
        halves = np.concatenate([np.stack([a, near, far, d], axis=1), np.stack([near, b, c, far], axis=1)])
        faces = np.tile(self._faces[chosen], 2)
        new = halves, faces, *self._gauge(halves, faces)
        old = self._corners, self._faces, self._distances, self._differs
        self._corners, self._faces, self._distances, self._differs = (
            np.concatenate([np.delete(kept, chosen, axis=0), added])
            for kept, added in zip(old, new, strict=True)
        )

    def _gauge(self, corners: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """At the centre and the four corners of each patch."""
        points = np.concatenate([corners.mean(axis=1, keepdims=True), corners], axis=1)
        probes = self._own.probes_at(points.reshape(-1, 3), faces.repeat(5)).reshape(-1, 5, 8)
        probes[:, 1:, 3:] = 0
        distances, excess = self._pair.gauge(self._side, probes.reshape(-1, 8), self._pose)
        return distances.reshape(-1, 5), excess.reshape(-1, 5) > 0

    def marked(self) -> Marked:
        differs = self._differs[:, 0]
        centres = moved(self._corners[differs].mean(axis=1), self._to_other)
        inside = enclosed(self._other.tree, centres)
        marks = np.zeros(len(differs), np.uint8)
        marks[differs] = np.where(inside == bool(self._side), REMOVED, ADDED)
        deviations = (self._distances.max(axis=1) * np.array([0, 1, -1])[marks]).astype(np.float32)
        place = self._pair.a.to_file @ self._pose if self._side else self._pair.a.to_file
        triangles = (
            moved(self._corners, place).astype(np.float32)[:, [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3, 3)
        )
        real = _lengths(triangles).min(axis=1) > 0
        return Marked(triangles[real], marks.repeat(2)[real], deviations.repeat(2)[real])


def regions_of(surfaces: tuple[Marked, ...], diameter: float) -> list[Region]:
    """Marks of one kind that touch, on either surface, are one region. The largest comes first."""
    from scipy import ndimage

    regions = []
    for code, kind in (ADDED, "added"), (REMOVED, "removed"):
        triangles = np.concatenate([one.triangles[one.marks == code] for one in surfaces]).astype(float)
        if not len(triangles):
            continue
        deviations = np.abs(np.concatenate([one.deviations[one.marks == code] for one in surfaces]))
        centres = triangles.mean(axis=1)
        cells = ((centres - centres.min(axis=0)) / (COARSE * diameter)).astype(int)
        grid = np.zeros(cells.max(axis=0) + 1, bool)
        grid[*cells.T] = True
        labels = ndimage.label(grid, np.ones((3, 3, 3)))[0][*cells.T]
        areas = (
            np.linalg.norm(np.cross(*(triangles[:, 1:] - triangles[:, :1]).transpose(1, 0, 2)), axis=1) / 2
        )
        order = np.argsort(labels, kind="stable")
        for members in np.split(order, np.flatnonzero(np.diff(labels[order])) + 1):
            low, high = triangles[members].min(axis=(0, 1)), triangles[members].max(axis=(0, 1))
            box = (tuple(values.tolist()) for values in ((low + high) / 2, high - low))
            regions.append(Region(kind, *box, float(areas[members].sum()), float(deviations[members].max())))
    return sorted(regions, key=lambda region: -region.area)


def _lengths(polygons: np.ndarray) -> np.ndarray:
    sides = np.roll(polygons, -1, axis=1) - polygons
    return np.sqrt(np.einsum("pck,pck->pc", sides, sides))
