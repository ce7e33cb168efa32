"""Whether two surfaces are the same: a search for a pose in which all of each lies on the other.

A pose that fails leaves a witness, the probe that fits worst. Later poses must fit the witnesses first, which
is how the one right turn of a plate or gear is found whose only asymmetry is a small hole.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from hert.matching.fitting import refine
from hert.matching.gauge import gauge, sweep
from hert.matching.prepared import Prepared, scale_of
from hert.matching.spins import Spin, spins

Relation = Literal["identical", "scaled", "mirrored", "different"]

PLAYS = (0.002, 0.01, 0.05)  # shares of the radius by which a pose may be off at first, tried in turn
DOUBT, BURIED_DOUBT = 0.003, 0.04  # shares of the radius
MOST_TRIES = 24
RETRIES = 3
PATIENCE = 200  # probes looked at after the first misfit, since its neighbours may fit worse
SWEPT = 4  # a sweep takes one guide in so many


@dataclass(frozen=True)
class Match:
    relation: Relation
    pose: np.ndarray  # from b's prepared coordinates to a's
    deviation: float  # the largest, in a's units

    @property
    def scale(self) -> float:
        """The size of b over that of a."""
        return float(f"{1 / scale_of(self.pose):.6g}")


def relate(
    a: Prepared, b: Prepared, tolerance: float | None = None, *, scaled: bool = True, mirrored: bool = True
) -> Match | None:
    """The plainest relation that holds, of those asked for. A mirror image at any scale is `mirrored`."""
    ratio = a.radius / b.radius
    kinds = [(1, False), (-1, False), (ratio, True), (-ratio, True)]
    for factor, scaling in kinds:
        if (
            (scaled or not scaling)
            and (mirrored or factor > 0)
            and (found := _fit(a, b, tolerance, factor, scaling))
        ):
            pose, deviation = found
            # The mirror image of a symmetric part may fit a little better, by the luck of its tessellation.
            if factor < 0 and tolerance is None and (symmetry := _fit(a, a, None, -1, False)):
                pose = symmetry[0] @ pose
            is_mirrored = np.linalg.det(pose) < 0
            return Match("mirrored" if is_mirrored else "scaled" if scaling else "identical", pose, deviation)
    return None


def _fit(
    a: Prepared, b: Prepared, tolerance: float | None, factor: float, scaling: bool
) -> tuple[np.ndarray, float] | None:
    """A pose that fits, and its deviation. `factor` scales b, and mirrors it if negative."""
    # How far the centres and spreads of two copies may differ.
    doubt = (BURIED_DOUBT if a.has_buried_faces or b.has_buried_faces else DOUBT) * a.radius
    doubt += max(a.slack, abs(factor) * b.slack) + 3 * (tolerance or a.tolerance)
    if np.abs(a.spreads - abs(factor) * b.spreads).max() > doubt:
        return None
    is_firm = doubt < np.diff(a.spreads).max() / 20
    search = _Search(Pair(a, b, tolerance, abs(factor)), scaling)
    return search.among(list(spins(a, b, factor)), PLAYS[:-1] if is_firm else PLAYS)


class Pair:
    """Two surfaces and how far they may differ. A tolerance that is given is all that is allowed."""

    def __init__(self, a: Prepared, b: Prepared, tolerance: float | None, scale: float = 1) -> None:
        self.a, self.b, self.chords = a, b, tolerance is None
        rounding = 1e-6 * a.diameter  # of the arithmetic and of stored surfaces
        own = max(a.tolerance, scale * b.tolerance)
        self.tolerance = own if tolerance is None else max(float(tolerance), rounding)

    def gauge(
        self, side: int, probes: np.ndarray, pose: np.ndarray, patience: int = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """The distance and the excess, in a's units, of probes on a (side 0) or on b (side 1)."""
        if side:
            return gauge(self.b.tree, self.a.tree, probes, pose, self.tolerance, self.chords, patience)
        scale, back = scale_of(pose), np.linalg.inv(pose)
        found = gauge(self.a.tree, self.b.tree, probes, back, self.tolerance / scale, self.chords, patience)
        return scale * found[0], scale * found[1]

    def sweep(self, spin: Spin, probes: list[np.ndarray], angle: float, tolerance: float) -> float:
        """The next angle at which the probes on both sides fit, or one past a full turn."""
        terms, scale = spin.terms, scale_of(spin.pose)
        back = np.linalg.inv(spin.pose) @ Spin(np.eye(4), -spin.axis).terms
        while True:
            angle = sweep(self.b.tree, self.a.tree, probes[1], terms, angle, tolerance, self.chords)
            later = sweep(self.a.tree, self.b.tree, probes[0], back, angle, tolerance / scale, self.chords)
            if later == angle:
                return angle
            angle = later


class _Search:
    def __init__(self, pair: Pair, scaling: bool) -> None:
        self._pair, self._scaling, self._tries = pair, scaling, 0
        self._witnesses = [np.empty((0, 8)), np.empty((0, 8))]

    def among(self, untried: list[Spin], plays: tuple[float, ...]) -> tuple[np.ndarray, float] | None:
        for play in plays:
            for spin in untried.copy():
                tries = self._tries
                if found := next(self._along(spin, play * self._pair.a.radius), None):
                    return found
                if self._tries > tries:
                    untried = [other for other in untried if other is not spin]
        return None

    def _along(self, spin: Spin, play: float) -> Iterator[tuple[np.ndarray, float]]:
        pair, angle = self._pair, 0.0
        while self._tries < MOST_TRIES:
            probes = self._led_by_witnesses(SWEPT)
            angle = pair.sweep(spin, probes, angle, pair.tolerance + play)
            if angle >= 2 * np.pi:
                return
            self._tries += 1
            pose, deviation, excess = self._settled(spin.at(angle), play)
            if not excess:
                yield pose, deviation
            if excess < 2 * play:  # so slight a difference shows only from a pose as exact as this one
                spin, play = Spin(Spin(pose, spin.axis).at(-angle), spin.axis), excess / 2

    def _settled(self, pose: np.ndarray, error: float) -> tuple[np.ndarray, float, float]:
        """The best pose near this one, with its deviation and excess."""
        pair = self._pair
        for _ in range(RETRIES):
            on_a, on_b = self._led_by_witnesses(1)
            pose = refine(pair.a, pair.b, pose, (on_a, on_b), error, pair.tolerance, scaling=self._scaling)
            deviation, excess = self._verify(pose, on_a, on_b)
            if excess:  # at a probe that has had its say
                break
            deviation, excess = self._verify(pose, pair.a.probes, pair.b.probes)
            if not excess:
                break
            error = min(error, excess)
        return pose, deviation, excess

    def _verify(self, pose: np.ndarray, *sides: np.ndarray) -> tuple[float, float]:
        deviation = 0.0
        for side, probes in enumerate(sides):
            distances, excess = self._pair.gauge(side, probes, pose, PATIENCE)
            deviation = max(deviation, float(distances.max()))
            if excess.any():
                self._witnesses[side] = np.vstack([probes[excess.argmax()], self._witnesses[side]])
                return deviation, float(excess.max())
        return deviation, 0.0

    def _led_by_witnesses(self, stride: int) -> list[np.ndarray]:
        parts = self._pair.a, self._pair.b
        return [
            np.vstack([own, part.guides[::stride]]) for own, part in zip(self._witnesses, parts, strict=True)
        ]
