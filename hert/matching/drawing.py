"""A marked surface as pixels, seen from a direction that shows the marks."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from numba import njit

from hert.matching.regions import Marked

# By mark: grey, blue for added and orange for removed, which the colour-blind can tell apart too.
COLOURS = np.array([(205, 210, 218), (0, 114, 220), (240, 100, 0)])
LIGHT = np.array([-0.35, 0.55, 0.76])
CREASE = np.cos(np.radians(32))
TRIAL = 200  # pixels across, of the views that are tried


class Camera:
    """It looks at the surfaces from a direction, with z up, and fits them into a square."""

    def __init__(self, surfaces: Sequence[Marked], direction: np.ndarray) -> None:
        towards = direction / np.linalg.norm(direction)
        right = np.cross([0, 0, 1], towards) / np.hypot(*towards[:2])
        self.axes = np.array([right, np.cross(right, towards), towards])  # the second points down
        seen = [surface.triangles.reshape(-1, 3) @ self.axes.T for surface in surfaces]
        low, high = (
            np.min([p.min(axis=0) for p in seen], axis=0),
            np.max([p.max(axis=0) for p in seen], axis=0),
        )
        self._middle, self.width = (low + high) / 2, 1.15 * (high - low)[:2].max()

    def project(self, points: np.ndarray, pixels: int) -> np.ndarray:
        return ((points @ self.axes.T - self._middle) / self.width + 0.5) * pixels


def cameras(surfaces: Sequence[Marked]) -> list[Camera]:
    """The slanted view that shows most of the marks, and the opposite one."""
    slants = (0.6, -0.8, 0.65), (0.25, -0.35, 0.9), (0.3, -0.85, 0.35), (0.85, -0.3, 0.35)
    directions = [np.multiply(slant, signs) for slant in slants for signs in product((1, -1), repeat=3)]
    best = directions[0]
    if any(surface.marks.any() for surface in surfaces):
        directions = directions[:: min(1 + sum(len(surface.marks) for surface in surfaces) // 60_000, 7)]
        shown = np.array([_shown(surfaces, Camera(surfaces, way)) for way in directions])
        best = directions[np.argmax(shown >= 0.7 * shown.max())]
    return [Camera(surfaces, best), Camera(surfaces, -best)]


def _shown(surfaces: Sequence[Marked], camera: Camera) -> float:
    seen = (_rasterise(camera.project(surface.triangles, TRIAL), TRIAL)[0] for surface in surfaces)
    return sum(
        np.count_nonzero(one.marks[faces[faces >= 0]]) for one, faces in zip(surfaces, seen, strict=True)
    )


def draw(surface: Marked, camera: Camera, pixels: int) -> np.ndarray:
    """pixels x pixels x 3 uint8, with dark lines along edges."""
    triangles = camera.project(surface.triangles, pixels)
    faces, depths = _rasterise(triangles, pixels)
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    normals /= np.copysign(np.linalg.norm(normals, axis=1) + 1e-30, normals[:, 2])[:, None]
    shades = 0.6 + 0.4 * np.abs(normals @ (LIGHT * [1, -1, 1]))
    image = np.vstack([COLOURS[surface.marks] * shades[:, None], [255, 255, 255]]).astype(np.uint8)[faces]
    facing = np.vstack([normals, [0, 0, 1]])
    is_edge = np.zeros(faces.shape, bool)
    for axis in 0, 1:
        before = np.roll(faces, 1, axis)
        changes = faces != before
        is_edge[changes] |= np.einsum("ij,ij->i", facing[faces[changes]], facing[before[changes]]) < CREASE
        is_edge |= np.abs(np.roll(depths, 1, axis) + np.roll(depths, -1, axis) - 2 * depths) > 4
    image[is_edge] //= np.where(surface.marks[faces[is_edge]], 1, 3).astype(np.uint8)[:, None]
    return image


@njit(cache=True, nogil=True)
def _rasterise(triangles: np.ndarray, pixels: int) -> tuple[np.ndarray, np.ndarray]:
    """The nearest triangle at each pixel, or -1, and its depth."""
    faces, depths = np.full((pixels, pixels), -1, np.int32), np.full((pixels, pixels), -1e6)
    for face in range(len(triangles)):
        ax, ay, az = triangles[face, 0, 0], triangles[face, 0, 1], triangles[face, 0, 2]
        bx, by, bz = triangles[face, 1, 0] - ax, triangles[face, 1, 1] - ay, triangles[face, 1, 2] - az
        cx, cy, cz = triangles[face, 2, 0] - ax, triangles[face, 2, 1] - ay, triangles[face, 2, 2] - az
        area = bx * cy - by * cx
        if abs(area) < 1e-12:
            continue
        for y in range(max(int(ay + min(0, by, cy)), 0), min(int(ay + max(0, by, cy)) + 1, pixels)):
            for x in range(max(int(ax + min(0, bx, cx)), 0), min(int(ax + max(0, bx, cx)) + 1, pixels)):
                u, v = ((x - ax) * cy - (y - ay) * cx) / area, ((y - ay) * bx - (x - ax) * by) / area
                depth = az + u * bz + v * cz
                if min(u, v, 1 - u - v) >= -1e-3 and depth > depths[y, x]:
                    faces[y, x], depths[y, x] = face, depth
    return faces, depths
