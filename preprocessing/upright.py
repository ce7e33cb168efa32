"""Which end of which axis is up, for a shape that does not say."""

import numpy as np

from hert.preprocessing.surface import Surface

SAMPLES = 16_384
R2_STEPS = (0.7548776662, 0.5698402910)  # the R2 sequence, which fills a square more evenly than chance
THINNEST = 0.02  # a side counts as at least this share of the longest one
FOOT, LOW = 0.02, 0.1  # the shares of the height below which a point is on, or near, the ground
WAVES = np.pi * np.arange(1, 4)

# One weight for each of the `cues`, from a logistic fit to the up axes of the Princeton Shape Benchmark.
WEIGHTS = np.array([3.9, -2.5, 1.4, -10.6, 0.9])


def stances(surface: Surface, axes: np.ndarray) -> np.ndarray:
    """Six rotations onto `axes`, the likeliest first. Z points up, and X along the longer other axis."""
    points, faces = surface.sample(np.outer(R2_STEPS, np.arange(SAMPLES)) % 1)
    points, normals = points @ axes.T, surface.normals(faces) @ axes.T
    variances = np.diag(axes @ surface.covariance @ axes.T)
    forwards = np.copysign(1, (points * points * points).mean(0))[:, None] * axes
    rotations = []
    for direction in np.argsort(-cues(points, normals) @ WEIGHTS, kind="stable"):
        axis, flipped = divmod(direction, 2)
        up = -axes[axis] if flipped else axes[axis]
        forward = forwards[np.where(np.arange(3) == axis, -np.inf, variances).argmax()]
        rotations.append((forward, np.cross(up, forward), up))
    return np.array(rotations)


def cues(points: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """A row for each of +X, -X, +Y, -Y, +Z and -Z as the way up."""
    points, facing = np.ascontiguousarray(points.T), np.abs(normals.T, order="C")
    sides = np.ptp(points, axis=1)
    points = points / np.maximum(sides, THINNEST * sides.max())[:, None]
    lopsided = np.log(asymmetry(points))
    rows = []
    for axis in range(3):
        plan, walls = np.delete(points, axis, 0), facing[axis] < 0.1
        for level in (points[axis], -points[axis]):
            height = level - level.min()
            rows.append(
                (
                    np.sqrt(np.ptp(plan[:, height < FOOT], axis=1).prod()),  # area of the base
                    np.sqrt(np.mean(height < LOW)),  # surface near the ground: little, for a thing on feet
                    facing[axis].mean(),  # level surfaces
                    np.mean(walls * level),  # height of the walls, which are mostly low
                    lopsided[axis],  # top and bottom seldom mirror each other
                )
            )
    return np.array(rows)


def asymmetry(points: np.ndarray) -> np.ndarray:
    """For each axis, the size of the low Fourier coefficients that a mirror across that axis would negate."""
    phases = (WAVES[:, None] * points[:, None]).astype(np.float32)
    x, y, z = np.concatenate([np.sin(phases), np.cos(phases), np.ones_like(phases[:, :1])], 1)
    power = np.square((x[:, None] * y) @ z.T / SAMPLES)
    odd = np.array([power.take(range(len(WAVES)), axis).sum() for axis in range(3)])
    return np.sqrt(odd) + 0.15  # below this, differences are sampling noise
