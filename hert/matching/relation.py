"""Whether two surfaces are the same: a search for a pose in which all of each lies on the other.

A pose that fails leaves a witness, the probe that fits worst. Later poses must fit the witnesses first, which
is how the one right turn of a plate or gear is found whose only asymmetry is a small hole.
"""

from dataclasses import dataclass
from typing import Literal
from weakref import WeakKeyDictionary

import numpy as np

from hert.matching.fitting import refine
from hert.matching.pair import Pair, Witness
from hert.matching.prepared import Prepared, scale_of
from hert.matching.spins import Spin, spins

Relation = Literal["identical", "scaled", "mirrored", "different"]
Fit = tuple[np.ndarray, float]  # a pose, and its deviation

PLAYS = (0.002, 0.01, 0.05)  # shares of the radius by which a pose may be off at first, tried in turn
DOUBT, BURIED_DOUBT = 0.002, 0.04  # shares of the radius by which the spreads of copies may differ
# By how many doubts a principal axis stands out. A firm one needs no wide play, a vague one needs others.
FIRM, VAGUE = 20, 3
MOST_TRIES, RETRIES = 12, 3
SWEPT = 4  # a sweep takes one guide in so many

_symmetric: WeakKeyDictionary[Prepared, bool] = WeakKeyDictionary()


@dataclass(frozen=True)
class Match:
    relation: Relation
    pose: np.ndarray  # from b's prepared coordinates to a's
    deviation: float  # the largest, in a's units
    scale: float = 1.0  # the size of b over that of a


def relate(
    a: Prepared, b: Prepared, tolerance: float | None = None, *, scaled: bool = True, mirrored: bool = True
) -> Match | None:
    """The plainest relation that holds, of those asked for. A mirror image at any scale is `mirrored`."""
    for scaling in (False, True)[: 1 + scaled]:
        factor = a.radius / b.radius if scaling else 1
        doubt, farthest = _doubt(a, b, tolerance, factor), abs(a.diameter - factor * b.diameter) / 2
        if max(np.abs(a.spreads - factor * b.spreads).max(), farthest / 2) > doubt:
            continue
        fit = _fit(a, b, tolerance, factor, scaling)
        if not fit and mirrored and not _is_symmetric(a, tolerance):
            fit = _fit(a, b, tolerance, -factor, scaling)
        if fit:
            scale = float(f"{1 / scale_of(fit[0]):.6g}")
            if tolerance is None and abs(scale - 1) * a.diameter <= 2 * a.tolerance:
                scale = 1.0  # a copy that only just fits may need a scale that nobody could measure
            if np.linalg.det(fit[0]) < 0:
                return Match("mirrored", *fit, scale)
            return Match("identical" if scale == 1 else "scaled", *fit, scale)
    return None


def _is_symmetric(part: Prepared, tolerance: float | None) -> bool:
    """Whether it is its own mirror image, as far as its tessellation tells."""
    if tolerance is None and part not in _symmetric:
        _symmetric[part] = _fit(part, part, None, -1, False) is not None
    return tolerance is None and _symmetric[part]


def _doubt(a: Prepared, b: Prepared, tolerance: float | None, factor: float) -> float:
    """How far the spreads of two copies may differ."""
    share = BURIED_DOUBT if a.has_buried_faces or b.has_buried_faces else DOUBT
    return share * a.radius + (
        3 * tolerance if tolerance else a.tolerance + max(a.slack, factor * b.slack) / 2
    )


def _fit(a: Prepared, b: Prepared, tolerance: float | None, factor: float, scaling: bool) -> Fit | None:
    """`factor` scales b, and mirrors it if negative. With `scaling`, it is only a first guess."""
    pair = Pair(a, b, tolerance, abs(factor))
    if factor == 1 and not scaling and tolerance is None:  # exports of one part often share their axes
        pose = np.linalg.inv(a.to_file) @ b.to_file
        if np.linalg.norm(pose[:3, 3]) < PLAYS[-1] * a.radius and isinstance(
            found := pair.verify(pose), float
        ):
            return pose, found
    firmness = np.diff(a.spreads).max() / _doubt(a, b, tolerance, abs(factor))
    search, untried = _Search(pair, scaling), list(spins(a, b, factor, landmarks=firmness < VAGUE))
    for play in PLAYS[:-1] if firmness > FIRM else PLAYS:
        for spin in untried.copy():
            tries = search.tries
            if fit := search.along(spin, play * a.radius):
                return fit
            if search.tries > tries:
                untried.remove(spin)
    return None


class _Search:
    def __init__(self, pair: Pair, scaling: bool) -> None:
        self._pair, self._scaling, self.tries = pair, scaling, 0
        self._witnesses: list[Witness] = []

    def along(self, spin: Spin, play: float) -> Fit | None:
        pair, angle = self._pair, 0.0
        while self.tries < MOST_TRIES:
            angle = pair.sweep(spin, self._guides(SWEPT), angle, pair.tolerance + play)
            if angle >= 2 * np.pi:
                break
            self.tries += 1
            pose, found = self._settled(spin.at(angle), play)
            if not isinstance(found, Witness):
                return pose, found
            if found.excess < 2 * play:  # so slight a difference shows only from a pose as exact as this
                spin, play = Spin(Spin(pose, spin.axis).at(-angle), spin.axis), found.excess / 2
        return None

    def _settled(self, pose: np.ndarray, error: float) -> tuple[np.ndarray, float | Witness]:
        """The best pose near this one. It is fitted again if it fails at a probe that had no say."""
        pair = self._pair
        error += max(pair.tolerance - pair.precision, 0)
        for _ in range(RETRIES):
            guides = self._guides(1)
            pose = refine(pair.a, pair.b, pose, guides, error, pair.precision, scaling=self._scaling)
            if isinstance(found := pair.verify(pose, guides), Witness):
                self._witnesses.insert(0, found)
                break
            if not isinstance(found := pair.verify(pose), Witness):
                break
            self._witnesses.insert(0, found)
            error = min(error, found.excess)
        return pose, found

    def _guides(self, stride: int) -> list[np.ndarray]:
        """On a and on b, led by the latest witnesses."""
        return [
            np.vstack([*(one.probe for one in self._witnesses if one.side == side), part.guides[::stride]])
            for side, part in enumerate((self._pair.a, self._pair.b))
        ]
