"""Where the cameras stand."""

import numpy as np
from numba import njit

from hert.preprocessing.settings import VIEWS


def rotations(azimuths: np.ndarray, elevations: np.ndarray) -> np.ndarray:
    """N x 3 x 3, from degrees. The rows are the picture's right, its up, and the way to the camera.

    At azimuth 0 the camera stands on the -Y axis, and it moves anticlockwise as seen from above.
    """
    a, e = np.broadcast_arrays(np.radians(azimuths), np.radians(elevations))
    right = np.stack([np.cos(a), np.sin(a), np.zeros_like(a)], 1)
    back = np.stack([np.sin(a) * np.cos(e), -np.cos(a) * np.cos(e), np.sin(e)], 1)
    return np.stack([right, np.cross(back, right), back], 1)


RING = rotations(np.arange(VIEWS) * 360 / VIEWS, np.array(30.0))

# The last quarter of the views shows the second likeliest upright pose, in case the likeliest is wrong.
GUESSES = np.repeat([0, 0, 0, 1], VIEWS // 4)


def cameras_for(turns: np.ndarray) -> np.ndarray:
    """The ring around a mesh that has one upright pose, or parts of a ring around each of its likeliest."""
    return RING @ turns[np.minimum(GUESSES, len(turns) - 1)]


def framing(coordinates: np.ndarray, rotation: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The 4 x 4 map that makes the turned 3 x V coordinates fill the square from -1 to 1, and its result."""
    seen = _turned(coordinates, rotation.astype(np.float32))
    low, high = seen.min(1), seen.max(1)
    margin = max(size // 32, 2)  # pixels
    span = max((high - low)[:2].max(), 0.3)  # a rod seen from its end is not blown up
    centre, scale = (low + high) / 2, 2 * (1 - 2 * margin / size) / span
    camera = np.eye(4)
    camera[:3] = scale * np.column_stack([rotation, -centre])
    seen -= centre[:, None]
    seen *= np.float32(scale)
    return camera, seen


@njit(cache=True, fastmath={"contract"})
def _turned(coordinates: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """rotation @ coordinates. BLAS is several times slower on a product with only three rows."""
    seen, x, y, z = np.empty_like(coordinates), coordinates[0], coordinates[1], coordinates[2]
    for axis in range(3):
        a, b, c = rotation[axis]
        for vertex in range(len(x)):
            seen[axis, vertex] = c * z[vertex] + (b * y[vertex] + a * x[vertex])
    return seen
