"""Where two aligned surfaces differ: their triangles cut finely and marked, and the marks in groups."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from hert.matching.gauge import pulls
from hert.matching.pair import Pair
from hert.matching.tree import Tree, build_tree, enclosed
from hert.preprocessing.motion import moved

Kind = Literal["added", "removed"]
AGREES, ADDED, REMOVED = 0, 1, 2
KINDS: dict[int, Kind] = {ADDED: "added", REMOVED: "removed"}
# Shares of the diameter: the longest side of a marked patch, of one near a mark, and of one at its border.
COARSE, SEARCHED, FINE = 1 / 48, 1 / 300, 1 / 800
CENTRE, DISTANCE, EXCESS = 4, 3, 4
MOST_PATCHES = 16_000  # that cutting adds to one surface


@dataclass(frozen=True)
class Marked:
    """A surface in the first part's axes."""

    triangles: np.ndarray  # F x 3 x 3 float32
    marks: np.ndarray  # uint8: AGREES, or the second part has material ADDED or REMOVED there
    deviations: np.ndarray  # float32: the distance to the other surface; 0 if it agrees, negative if removed


@dataclass(frozen=True)
class Region:
    kind: Kind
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
    for side, others in zip(sides, reversed(differing), strict=True):
        side.cut(others)
    # A patch counts by its centre, unless the difference is so small that it shows at corners alone.
    by_worst = not any(side.differs_at_centres for side in sides)
    return tuple(side.marked(by_worst) for side in sides)


class _Patches:
    """One surface as quadrilaterals. Unlike a thin triangle, a thin one of those can be cut across alone.

    A patch is five spots: its corners and its centre. A spot is a point, its distance and its excess.
    """

    def __init__(self, pair: Pair, side: int, pose: np.ndarray) -> None:
        self._pair, self._side, self._pose = pair, side, pose
        self._own, self._other = (pair.b, pair.a) if side else (pair.a, pair.b)
        self._to_other = pose if side else np.linalg.inv(pose)
        vertices, faces = self._own.surface.vertices, self._own.surface.faces
        self._faces, faces = self._own.tree.order, faces[self._own.tree.order]
        first = _lengths(vertices[faces]).argmin(axis=1)
        corners = self._spots(vertices)[
            faces[np.arange(len(faces))[:, None], (first[:, None] + [0, 1, 2, 2]) % 3]
        ]
        self._patches = self._completed(corners, self._faces)

    def differing(self) -> np.ndarray:
        """The triangles that are known to differ, in the other surface's coordinates."""
        chosen = self._patches[:, :, EXCESS].any(axis=1)
        return moved(self._patches[chosen, :3, :3], self._to_other)

    def cut(self, others: np.ndarray) -> None:
        """Where a mark ends, and beside the other's marks: a hole's lid may lie inside a large triangle."""
        probes = np.vstack([self._own.samples, self._pair.lids(self._side, self._pose)])
        misfits = probes[self._pair.gauge(self._side, probes, self._pose, len(probes))[1] > 0]
        seeds = np.concatenate([others, misfits[:, None, :3].repeat(3, axis=1)])
        beside = (
            build_tree(seeds, np.zeros((len(seeds), 3)), np.zeros((len(seeds), 2))) if len(seeds) else None
        )
        patches, faces, whole, left = self._patches, self._faces, [], MOST_PATCHES
        while len(patches):
            lengths = _lengths(patches[:, :4, :3]).max(axis=1)
            wanted = self._is_to_cut(patches, lengths, beside)
            whole.append((patches[~wanted], faces[~wanted]))
            patches, faces, lengths = patches[wanted], faces[wanted], lengths[wanted]
            now = lengths >= lengths.max(initial=0) / 2  # the longest first, in case there is no room for all
            if (left := left - now.sum()) < 0:
                break
            halves, twice = self._halved(patches[now], faces[now]), np.tile(faces[now], 2)
            patches, faces = np.concatenate([patches[~now], halves]), np.append(faces[~now], twice)
        self._patches, self._faces = map(np.concatenate, zip(*whole, (patches, faces), strict=True))

    def _is_to_cut(self, patches: np.ndarray, lengths: np.ndarray, beside: Tree | None) -> np.ndarray:
        differs, shares = patches[:, :, EXCESS] > 0, lengths / self._own.diameter
        wanted = np.where(differs.all(axis=1), shares > COARSE, differs.any(axis=1) & (shares > FINE))
        if beside and (plain := ~differs.any(axis=1) & (shares > SEARCHED)).any():
            probes = np.pad(patches[plain, CENTRE, :3], ((0, 0), (0, 5)))
            reach = 0.7 * lengths[plain]
            wanted[plain] = pulls(beside, probes, np.eye(4), reach.max())[:, 6] < 0.99 * reach
        return wanted

    def _halved(self, patches: np.ndarray, faces: np.ndarray) -> np.ndarray:
        corners = patches[:, :4].copy()
        turned = _lengths(corners[:, :, :3]).argmax(axis=1) % 2 == 1
        corners[turned] = np.roll(corners[turned], 1, axis=1)
        a, b, c, d = corners.transpose(1, 0, 2)
        near, far = self._spots((a + b)[:, :3] / 2), self._spots((c + d)[:, :3] / 2)
        halves = np.concatenate([np.stack([a, near, far, d], axis=1), np.stack([near, b, c, far], axis=1)])
        return self._completed(halves, np.tile(faces, 2))

    def _completed(self, corners: np.ndarray, faces: np.ndarray) -> np.ndarray:
        centres = self._spots(corners[:, :, :3].mean(axis=1), faces)
        return np.concatenate([corners, centres[:, None]], axis=1)

    def _spots(self, points: np.ndarray, faces: np.ndarray | None = None) -> np.ndarray:
        probes = np.pad(points, ((0, 0), (0, 5))) if faces is None else self._own.probes_at(points, faces)
        return np.column_stack([points, *self._pair.gauge(self._side, probes, self._pose, len(probes))])

    @property
    def differs_at_centres(self) -> bool:
        return bool(self._patches[:, CENTRE, EXCESS].any())

    def marked(self, by_worst: bool) -> Marked:
        chosen = self._patches[:, :, EXCESS].argmax(axis=1) if by_worst else CENTRE
        spots = self._patches[np.arange(len(self._patches)), chosen]
        differs = spots[:, EXCESS] > 0
        inside = enclosed(self._other.tree, moved(spots[differs, :3], self._to_other))
        marks = np.zeros(len(differs), np.uint8)
        marks[differs] = np.where(inside == bool(self._side), REMOVED, ADDED)
        deviations = self._patches[:, :, DISTANCE].max(axis=1) * np.array([0, 1, -1])[marks]
        place = self._pair.a.to_file @ self._pose if self._side else self._pair.a.to_file
        corners = moved(self._patches[:, :4, :3].reshape(-1, 3), place).astype(np.float32).reshape(-1, 4, 3)
        triangles = corners[:, [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3, 3)
        real = _lengths(triangles).min(axis=1) > 0
        return Marked(triangles[real], marks.repeat(2)[real], deviations.astype(np.float32).repeat(2)[real])


def regions_of(surfaces: tuple[Marked, ...], diameter: float) -> list[Region]:
    """Marks of one kind that touch, on either surface, are one region. The largest comes first."""
    from scipy import ndimage

    regions = []
    for code, kind in KINDS.items():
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
            centre, size = tuple(((low + high) / 2).tolist()), tuple((high - low).tolist())
            regions.append(
                Region(kind, centre, size, float(areas[members].sum()), float(deviations[members].max()))
            )
    return sorted(regions, key=lambda region: -region.area)


def _lengths(polygons: np.ndarray) -> np.ndarray:
    sides = np.roll(polygons, -1, axis=1) - polygons
    return np.sqrt(np.einsum("pck,pck->pc", sides, sides))
