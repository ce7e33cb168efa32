"""Pictures of points and voxels, seen from 30 degrees around and 30 degrees up."""

import numpy as np
from PIL import Image, ImageDraw
from scipy.spatial.transform import Rotation

PIXELS = 280
# Rows: the picture's right, its up, and the way to the camera.
CAMERA = Rotation.from_euler("xz", (60, 30), degrees=True).as_matrix().T
SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
SHADES = ((86, 128, 190), (128, 166, 218), (190, 213, 243))  # of faces across X, Y and Z


def draw_points(points: np.ndarray) -> np.ndarray:
    image = Image.new("RGB", (PIXELS, PIXELS), "white")
    draw = ImageDraw.Draw(image)
    points = points[np.argsort(points @ CAMERA[2])]
    unit = (points - (points.min(0) + points.max(0)) / 2) / (np.ptp(points, axis=0).max() or 1)
    for nearness, spot in zip(np.linspace(0, 1, len(points)), _project(unit), strict=True):
        draw.circle(tuple(spot), 1.7, (int(180 - 160 * nearness), int(205 - 135 * nearness), 200))
    return np.asarray(image)


def draw_voxels(voxels: np.ndarray) -> np.ndarray:
    """The three near faces of each cell, the farthest cell first."""
    image = Image.new("RGB", (PIXELS, PIXELS), "white")
    draw = ImageDraw.Draw(image)
    cells = np.argwhere(voxels)
    cells = cells[np.argsort(cells @ CAMERA[2], kind="stable")]
    faces = np.array([np.insert(SQUARE, axis, CAMERA[2, axis] > 0, axis=1) for axis in range(3)])
    for cell in _project((cells[:, None, None] + faces) / len(voxels) - 0.5):
        for corners, shade in zip(cell, SHADES, strict=True):
            draw.polygon(corners.ravel().tolist(), shade, tuple(part - 25 for part in shade))
    return np.asarray(image)


def _project(points: np.ndarray) -> np.ndarray:
    """The unit cube about the origin -> pixels."""
    return (points @ CAMERA[:2].T * (1, -1) / 1.6 + 0.5) * PIXELS
