"""The rigid motion between two lists of points."""

import numpy as np


def rigid_motion(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The 4 x 4 rotation and shift that carries each point nearest to its counterpart (Kabsch's method)."""
    before, after, motion = start.mean(axis=0), end.mean(axis=0), np.eye(4)
    left, _, right = np.linalg.svd((end - after).T @ (start - before))
    left[:, 2] *= np.linalg.det(left @ right)  # never a mirror
    motion[:3, :3] = left @ right
    motion[:3, 3] = after - motion[:3, :3] @ before
    return motion


def moved(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return points @ matrix[:3, :3].T + matrix[:3, 3]
