"""Measures of a densely sampled surface that depend on neither pose nor scale."""

from itertools import combinations

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull

SLICES, DIRECTIONS = 12, 24  # along and around an axis
GRID = 40  # cells along the middle side
BINS = 28  # along each side; fewer than the 32 voxels of an OS-*-core object, or some bins would be empty
FACETS = 12  # this many of the convex hull's largest flat sides are tried as sides of the box


def box_frames(points: np.ndarray) -> np.ndarray:
    """The axes, as rows, of the boxes that the principal axes and the hull suggest, the tightest first."""
    principal = np.linalg.eigh(np.cov(points.T))[1].T
    hull = ConvexHull(points[:: max(1, len(points) // 3000)], qhull_options="QJ")
    corners = hull.points[hull.simplices]
    areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1)
    normals, faces = hull.equations[:, :3], list(principal)
    support = (np.abs(normals @ normals.T) > 0.9995) @ areas  # a flat side is many facets
    for _ in range(FACETS):
        faces.append(normals[support.argmax()])
        support[np.abs(normals @ faces[-1]) > 0.99] = 0
    frames = []
    for first, other in combinations(faces, 2):
        if (length := np.linalg.norm(second := np.cross(first, other))) > 0.3:
            frames.append([first, second / length, np.cross(first, second / length)])
    extents = np.ptp(np.array(frames) @ hull.points[hull.vertices].T, axis=2)
    return np.array(frames)[(extents + 0.01 * extents.max()).prod(axis=1).argsort()]


def roundness(points: np.ndarray, frame: np.ndarray) -> float:
    """Least over greatest reach from an axis, averaged over slices, for the best principal or box axis.

    A circle has 1, a hexagon 0.87 and a square 0.71. Holes and the gaps between teeth do not count.
    """
    points = points - points.mean(0)
    principal = np.linalg.eigh(np.cov(points.T))[1].T
    angles = np.arange(DIRECTIONS) * 2 * np.pi / DIRECTIONS
    best = 0.0
    for x, y, z in (np.roll(axes, turn, 0) for axes in (principal, frame) for turn in range(3)):
        height = points @ z
        # A flat object is one slice: thinner ones would be cut by noise.
        count = int(np.clip(50 * np.ptp(height) / np.ptp(points @ x).clip(1e-9), 1, SLICES))
        slices = ((height - height.min()) / (np.ptp(height) * 1.0001 + 1e-12) * count).astype(np.int8)
        order = np.argsort(slices, kind="stable")
        starts = np.unique(slices[order], return_index=True)[1]
        directions = np.outer(np.cos(angles), x) + np.outer(np.sin(angles), y)
        reach = np.maximum.reduceat(directions @ points[order].T, starts, axis=1)
        weights = np.diff(starts, append=len(points))
        best = max(best, np.average(reach.min(0).clip(0) / reach.max(0).clip(1e-9), weights=weights))
    return float(best)


def fullness(points: np.ndarray, extents: np.ndarray) -> tuple[float, float, float]:
    """Thickness, filling and covering of an object whose box has these extents.

    The points are in the box's frame, with its longest side and its middle one both scaled to 1.

    Thickness: the diameter of the largest ball inside, over the box's middle side.
    Filling: the share of the box that is inside.
    Covering: the share of the box's three faces that the object hides, weighted by their areas.
    """
    cells = ((points - points.min(0)) * GRID).astype(int).clip(0, GRID - 1)
    surface = np.zeros(cells.max(0) + 5, bool)
    surface[tuple(cells.T + 2)] = True
    # The surface is thickened by a cell while its inside is found, so that cracks and gaps do not leak.
    spaces = ndimage.label(~ndimage.binary_dilation(surface))[0]
    solid = ndimage.binary_erosion(spaces != spaces[0, 0, 0])
    depth = ndimage.distance_transform_edt(solid, (extents / np.median(extents)).clip(1) / GRID).max()
    solid = solid[2:-2, 2:-2, 2:-2]
    covering = np.average([solid.any(axis).mean() for axis in range(3)], weights=1 / extents)
    return float(2 * depth), float(solid.mean()), float(covering)


def squareness(points: np.ndarray, frames: np.ndarray) -> float:
    """The share of the surface that lies in planes at right angles to each other, in the best frame."""
    few = points[:: len(points) // 1000]
    return _on_planes(max(frames, key=lambda frame: _on_planes(frame @ few.T)) @ points.T)


def _on_planes(coordinates: np.ndarray) -> float:
    """A plane across an axis is a peak in the histogram along it."""
    off_planes = np.ones(coordinates.shape[1])
    for along in coordinates:
        bins = ((along - along.min()) / (np.ptp(along) + 1e-6) * BINS).astype(int)
        counts = np.bincount(bins)
        off_planes *= (ndimage.grey_opening(counts, 5, mode="constant") / counts.clip(1))[bins]
    return float(1 - off_planes.mean())
