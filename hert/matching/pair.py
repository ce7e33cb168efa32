"""Two surfaces, measured against each other. A `pose` takes b's prepared coordinates to a's."""

from typing import NamedTuple

import numpy as np

from hert.matching.gauge import gauge, pulls, sweep
from hert.matching.prepared import Prepared, scale_of
from hert.matching.spins import Spin

PATIENCE = 50  # probes looked at after the first misfit, since its neighbours may fit worse


class Witness(NamedTuple):
    """A probe that does not fit."""

    side: int
    probe: np.ndarray
    excess: float


class Pair:
    """A tolerance that is given is all that is allowed. Otherwise chord errors are allowed too."""

    def __init__(self, a: Prepared, b: Prepared, tolerance: float | None, scale: float = 1) -> None:
        self.a, self.b, self.chords = a, b, tolerance is None
        rounding = 1e-6 * a.diameter  # of the arithmetic and of stored surfaces
        self.precision = max(a.tolerance, scale * b.tolerance)
        self.tolerance = self.precision if tolerance is None else max(float(tolerance), rounding)

    def gauge(
        self, side: int, probes: np.ndarray, pose: np.ndarray, patience: int = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """The distance and the excess, in a's units, of probes on a (side 0) or on b (side 1)."""
        if side:
            return gauge(self.b.tree, self.a.tree, probes, pose, self.tolerance, self.chords, patience)
        scale, back = scale_of(pose), np.linalg.inv(pose)
        found = gauge(self.a.tree, self.b.tree, probes, back, self.tolerance / scale, self.chords, patience)
        return scale * found[0], scale * found[1]

    def verify(self, pose: np.ndarray, probes: list[np.ndarray] | None = None) -> float | Witness:
        """The largest deviation, if these probes on a and on b fit. By default, all that must."""
        deviation = 0.0
        for side, (own, other) in enumerate([(self.a, self.b), (self.b, self.a)]):
            chosen = probes[side] if probes else own.probes
            if not probes and len(other.gaps):
                chosen = np.vstack([chosen, self.lids(side, pose)])
            distances, excess = self.gauge(side, chosen, pose, PATIENCE)
            if excess.any():
                return Witness(side, chosen[excess.argmax()], float(excess.max()))
            deviation = max(deviation, float(distances.max(initial=0)))
        return deviation

    def lids(self, side: int, pose: np.ndarray) -> np.ndarray:
        """Probes on that side, where the other has a gap."""
        own, other, place = (self.b, self.a, np.linalg.inv(pose)) if side else (self.a, self.b, pose)
        rows = pulls(own.tree, other.gaps, place, own.tolerance + own.slack + other.slack * scale_of(place))
        rows = rows[rows[:, 3:6].any(axis=1)]
        return np.pad(rows[:, :3] - rows[:, 3:6] * rows[:, 6:7], ((0, 0), (0, 5)))

    def sweep(self, spin: Spin, probes: list[np.ndarray], angle: float, tolerance: float) -> float:
        """The next angle at which the probes on both sides fit, or one past a full turn."""
        terms, back, scale = spin.terms, spin.inverse_terms, scale_of(spin.pose)
        while True:
            angle = sweep(self.b.tree, self.a.tree, probes[1], terms, angle, tolerance, self.chords)
            later = sweep(self.a.tree, self.b.tree, probes[0], back, angle, tolerance / scale, self.chords)
            if later == angle:
                return angle
            angle = later
