"""The pose in which two different parts have the most surface in common. What is left is the change."""

from collections.abc import Iterator
from itertools import permutations, product

import numpy as np

from hert.matching.fitting import refine
from hert.matching.gauge import pulls
from hert.matching.prepared import Prepared, transform
from hert.matching.spins import spins

ANGLES = 240  # tried about the firmest axis; about other axes, a tenth as many
ROUND = 0.05  # a part whose spreads differ by less than this share of its radius has no firm axis
FACETS = 5  # the largest of each part are laid on one another
# Each round keeps so many poses, judged by every nth guide at a coarseness that is a share of the radius.
ROUNDS = ((60, 8, 0.1), (12, 2, 0.04), (4, 1, 0.01))
AS_GOOD = 1e-3  # a pose must be better by this to be preferred to an earlier one

_TURNS = [
    turn
    for order, signs in product(permutations(range(3)), product((1, -1), repeat=3))
    if np.linalg.det(turn := np.eye(3)[list(order)] * signs) > 0
]


def overlay(a: Prepared, b: Prepared, tolerance: float) -> np.ndarray:
    """A rigid pose from b to a. Revisions of a part often share their files' axes, so those win a tie."""
    as_filed = np.linalg.inv(a.to_file) @ b.to_file
    poses, guides = list(_starts(a, b)), [a.guides, b.guides]
    for round_, (kept, stride, share) in enumerate(ROUNDS):
        error = share * a.radius
        misfits = [_misfit(a, b, pose, a.guides[::stride], b.guides[::stride], error) for pose in poses]
        poses = [poses[at] for at in np.argsort(misfits, kind="stable")[:kept]]
        if round_:
            poses = [refine(a, b, pose, guides, error, tolerance, steps=4 * round_) for pose in poses]
    on_a, on_b = (part.probes[:: 1 + len(part.probes) // 1500] for part in (a, b))
    poses = [as_filed, refine(a, b, as_filed, guides, error, tolerance), *poses]
    misfits = [_misfit(a, b, pose, on_a, on_b, error) for pose in poses]
    return poses[np.argmax(np.less_equal(misfits, min(misfits) + AS_GOOD))]


def _starts(a: Prepared, b: Prepared) -> Iterator[np.ndarray]:
    yield from map(transform, _TURNS)
    for ours, theirs in product(_facet_frames(a), _facet_frames(b)):
        back = np.linalg.inv(theirs)
        yield from (ours @ transform(turn) @ back for turn in _TURNS if turn[0, 0])
    for number, spin in enumerate(spins(a, b, 1, landmarks=np.diff(a.spreads).max() < ROUND * a.radius)):
        angles = np.linspace(0, 2 * np.pi, ANGLES if number < 2 else ANGLES // 10, endpoint=False)
        yield from np.tensordot(np.column_stack([angles**0, np.cos(angles), np.sin(angles)]), spin.terms, 1)


def _facet_frames(part: Prepared) -> Iterator[np.ndarray]:
    """At the centres of the largest facets, with the normal as the first axis."""
    for facet in np.argsort(-part.facets.areas)[:FACETS]:
        axes = np.linalg.eigh(part.facets.covariances[facet])[1]
        yield transform(axes * np.sign(np.linalg.det(axes)), part.facets.centres[facet])


def _misfit(
    a: Prepared, b: Prepared, pose: np.ndarray, on_a: np.ndarray, on_b: np.ndarray, error: float
) -> float:
    """From 0, if the surfaces coincide, to 1, if they are nowhere within the error of each other."""
    there = pulls(a.tree, np.ascontiguousarray(on_b), pose, error)
    back = pulls(b.tree, np.ascontiguousarray(on_a), np.linalg.inv(pose), error)
    return (there[:, 6].mean() + back[:, 6].mean()) / (2 * error)
