"""Where the right pose may be: families of poses that lay an axis of one part on an axis of the other."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hert.matching.fitting import crossing
from hert.matching.prepared import Prepared, transform
from hert.matching.tree import feet

LOPSIDED = 0.05  # a part so lopsided needs no other landmark
EXTREME = 0.01  # points within this share of the radius may be the farthest or nearest, but for tessellation
APART = np.cos(np.radians(8))
MOST_LANDMARKS = 32


@dataclass(frozen=True, eq=False)
class Spin:
    """A pose from b to a, followed by any turn about an axis through a's centre."""

    pose: np.ndarray
    axis: np.ndarray

    @cached_property
    def terms(self) -> np.ndarray:
        """The pose at an angle is terms[0] + cos(angle) terms[1] + sin(angle) terms[2]."""
        along = np.outer(self.axis, self.axis)
        terms = np.zeros((3, 4, 4))
        terms[:, :3] = np.array([along, np.eye(3) - along, crossing(self.axis)]) @ self.pose[:3]
        terms[0, 3, 3] = 1
        return terms

    @cached_property
    def inverse_terms(self) -> np.ndarray:
        return np.linalg.inv(self.pose) @ Spin(np.eye(4), -self.axis).terms

    def at(self, angle: float) -> np.ndarray:
        fixed, cosine, sine = self.terms
        return fixed + np.cos(angle) * cosine + np.sin(angle) * sine


def spins(a: Prepared, b: Prepared, factor: float, landmarks: bool) -> Iterator[Spin]:
    """The likeliest first. `factor` scales b, and mirrors it if negative.

    `landmarks` are for parts like cubes and balls, whose principal axes say little.
    """
    axis = np.eye(3)[2 * np.diff(a.spreads).argmax()]
    for flip in np.diag([1, 1, 1]), np.diag([-1, 1, -1]):
        yield Spin(transform(factor * flip), axis)
    if landmarks:
        lengths = [np.linalg.norm(part.lopsidedness) for part in (a, b)]
        sides = (
            [([a.lopsidedness / lengths[0]], [b.lopsidedness / lengths[1]])]
            if min(lengths) > LOPSIDED
            else []
        )
        for ours, theirs in sides or zip(_landmarks(a), _landmarks(b), strict=True):
            for landmark in theirs:
                yield Spin(
                    transform(factor * _frame(ours[0]) @ _frame(np.sign(factor) * landmark).T), ours[0]
                )


def _landmarks(part: Prepared) -> Iterator[list[np.ndarray]]:
    """The directions in which the surface is farthest from its centre, and those in which it is nearest."""
    for points, sign in (part.surface.vertices, 1), (feet(part.tree), -1):
        radii = np.linalg.norm(points, axis=1) + 1e-300
        order = np.argsort(-sign * radii)
        order = order[np.abs(radii[order] - radii[order[0]]) <= EXTREME * part.radius]
        left = points[order] / radii[order, None]
        found: list[np.ndarray] = []
        while len(left) and len(found) < MOST_LANDMARKS:
            found.append(left[0] if left[0].any() else np.eye(3)[0])
            left = left[1:][left[1:] @ left[0] < APART]
        yield found


def _frame(axis: np.ndarray) -> np.ndarray:
    """A rotation whose first column is the axis."""
    second = crossing(axis)[:, np.abs(axis).argmin()]
    second = second / np.linalg.norm(second)
    return np.column_stack([axis, second, crossing(axis) @ second])
