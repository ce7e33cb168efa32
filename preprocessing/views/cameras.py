"""Where the cameras stand."""

import numpy as np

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

# Which guess at the upright pose each view takes. A wrong guess then spoils only some views.
GUESSES = np.repeat([0, 0, 0, 1], VIEWS // 4)


def cameras_for(turns: np.ndarray) -> np.ndarray:
    """The ring around a mesh that has one upright pose, or parts of a ring around each of its likeliest."""
    return RING @ turns[np.minimum(GUESSES, len(turns) - 1)]
