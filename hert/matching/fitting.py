"""Improving a pose that is nearly right: iterated closest points, with least weight on what fits worst."""

import numpy as np

from hert.matching.gauge import pulls
from hert.matching.prepared import Prepared, scale_of, transform

REACH = 6  # a probe is drawn from so many times the expected error
DAMPING = 1e-7  # keeps still what the surfaces leave free, such as the turn of a shaft


def refine(
    a: Prepared,
    b: Prepared,
    pose: np.ndarray,
    probes: list[np.ndarray],
    error: float,
    tolerance: float,
    *,
    scaling: bool = False,
    steps: int = 8,
) -> np.ndarray:
    """`pose` takes b to a, and is off by about `error`. `probes` are on a and on b.

    Flat faces count for more than coarse round ones, so that chord errors do not shift the result.
    """
    on_a, on_b = probes
    for _ in range(steps):
        scale, reach = scale_of(pose), REACH * (error + tolerance) + a.radius / 50
        back = pulls(b.tree, on_a, np.linalg.inv(pose), reach / scale)
        back[:, :3], back[:, 3:6] = on_a[:, :3], back[:, 3:6] @ pose[:3, :3].T / -scale
        back[:, 6:] *= scale
        rows = np.vstack([back, pulls(a.tree, on_b, pose, reach)])
        points, ways, distances = rows[:, :3] / a.radius, rows[:, 3:6], rows[:, 6]
        slack = rows[:, 7] + np.concatenate([on_a[:, 6], scale * on_b[:, 6]])
        weights = 1 / ((tolerance + slack) ** 2 + error**2 + distances**2)
        turning = points[:, [1, 2, 0]] * ways[:, [2, 0, 1]] - points[:, [2, 0, 1]] * ways[:, [1, 2, 0]]
        slopes = np.column_stack([ways, turning, scaling * np.einsum("ij,ij->i", points, ways)])
        system = (slopes.T * weights) @ slopes + DAMPING * weights.sum() * np.eye(7)
        step = np.linalg.solve(system, -(weights * distances) @ slopes)
        turn = rotation(step[3:6] / a.radius) * np.exp(step[6] / a.radius)
        pose = transform(turn, step[:3]) @ pose
        if error < tolerance and weights @ (slopes @ step) ** 2 < weights.sum() * (tolerance / 20) ** 2:
            break
        error /= 4
    return pose


def rotation(vector: np.ndarray) -> np.ndarray:
    """About the vector, by nearly its length if that is small (Cayley's formula)."""
    half = crossing(vector / 2)
    return np.eye(3) + 2 / (1 + vector @ vector / 4) * (half + half @ half)


def crossing(vector: np.ndarray) -> np.ndarray:
    """The matrix that takes the cross product with the vector."""
    x, y, z = vector
    return np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
