"""How far probes on one surface lie from another, and how far they may.

A `pose` is a 4 x 4 matrix from the probes' own coordinates to the other surface's.
"""

from typing import Any

import numpy as np
from numba import njit

from hert.matching.tree import (
    ANY_FACING,
    AREA,
    BOX_SLACK,
    DEPTH,
    NORMAL,
    SLACK,
    Tree,
    encloses,
    nearest,
    offset,
    slack_at,
    vector_at,
)
from hert.preprocessing.vectors import Vector, dot

LONGEST_STRIDE = 0.004  # radians that a sweep may pass over unseen, while a probe comes no nearer
# Two facets that are parallel and of one area are the same chord, and get only a share of their slack.
PARALLEL, SAME_AREA, TWIN_SHARE = np.cos(0.002), 0.08, 0.1
MOST_COARSER = 20.0  # the largest ratio of two meshes' slack that is inferred
PROBE_SLACK, PROBE_AREA = 6, 7  # columns
THIN = 1e-5  # of a part's length: a gap so narrow is no gap
_ZERO: Any = np.int64(0)  # for a plain 0, Numba would compile each function that takes it a second time


@njit(cache=True, nogil=True)
def _placed(pose: np.ndarray, probes: np.ndarray, row: int) -> tuple[Vector, Vector]:
    x, y, z = vector_at(pose, 0, 0), vector_at(pose, 1, 0), vector_at(pose, 2, 0)
    point, normal = vector_at(probes, row, 0), vector_at(probes, row, 3)
    placed = dot(x, point) + pose[0, 3], dot(y, point) + pose[1, 3], dot(z, point) + pose[2, 3]
    return placed, (dot(x, normal), dot(y, normal), dot(z, normal))


@njit(cache=True, nogil=True)
def _gauge(
    own: Tree,
    other: Tree,
    probes: np.ndarray,
    row: int,
    pose: np.ndarray,
    tolerance: float,
    chords: bool,
    enough: float,
    guess: int,
    stack: np.ndarray,
) -> tuple[float, float, int]:
    """A probe's distance, by how much that is too far (or 0), and the nearest triangle.

    With `chords`, the chord error of either mesh is allowed too, where both surfaces face the same way. The
    wall of a small hole in a coarse cylinder lies within that error, but faces another way.
    """
    point, normal = _placed(pose, probes, row)
    distance, face = nearest(other, point, ANY_FACING, np.inf, enough, guess, stack)
    if distance <= tolerance or not chords:
        return distance, max(distance - tolerance, 0.0), face
    scale = np.sqrt(dot(vector_at(pose, 0, 0), vector_at(pose, 0, 0)))
    allowed = tolerance + np.hypot(scale * probes[row, PROBE_SLACK], other.triangles[face, SLACK])
    theirs, area = vector_at(other.triangles, face, NORMAL), other.triangles[face, AREA]
    if (
        abs(scale**2 * probes[row, PROBE_AREA] - area) < SAME_AREA * area
        and abs(dot(normal, theirs)) > scale * PARALLEL
    ):
        height = abs(dot(theirs, offset(other.triangles, face, point)))
        if height > tolerance + TWIN_SHARE * (allowed - tolerance):
            return distance, height - tolerance - TWIN_SHARE * (allowed - tolerance), face
    for looks_around in False, True:
        if looks_around:  # a flat face ends at a chord of its round rim
            here = scale * slack_at(own, vector_at(probes, row, 0), distance / scale, stack)
            there, fewer = slack_at(other, point, distance, stack), len(own.order) / len(other.order)
            inferred = max(
                _inferred(here, fewer, other.boxes[0, BOX_SLACK]),
                _inferred(there, 1 / fewer, scale * own.boxes[0, BOX_SLACK]),
            )
            allowed = tolerance + max(np.hypot(here, there), inferred)
        if (
            distance <= allowed
            and nearest(other, point, normal, 2 * allowed, 2 * allowed, face, stack)[1] >= 0
        ):
            return distance, 0.0, face
    return distance, distance - (allowed if distance > allowed else tolerance), face


@njit(cache=True, nogil=True)
def _inferred(slack: float, fewer: float, largest: float) -> float:
    """The slack here of a mesh with so many times fewer triangles, but no more than its largest elsewhere.

    A small fillet that is cut into one or two chords does not look like a curve, so it has none of its own.
    """
    return min(slack * min(fewer**2, MOST_COARSER), largest)


@njit(cache=True, nogil=True)
def _is_buried(own: Tree, probes: np.ndarray, row: int, stack: np.ndarray) -> bool:
    """Whether material lies on both sides, as where two bodies touch. Some exporters fuse those."""
    x, y, z = vector_at(probes, row, 0)
    step = THIN * (own.boxes[0, 5] - own.boxes[0, 2])
    above, below = (x + step, y + 0.7 * step, z + 0.4 * step), (x - step, y - 0.7 * step, z - 0.4 * step)
    return encloses(own, above, stack) and encloses(own, below, stack)


@njit(cache=True, nogil=True)
def exposed(own: Tree, probes: np.ndarray) -> np.ndarray:
    found, stack = np.empty(len(probes), np.bool_), np.empty(DEPTH, np.int32)
    for row in range(len(probes)):
        found[row] = not _is_buried(own, probes, row, stack)
    return found


@njit(cache=True, nogil=True)
def gauge(
    own: Tree,
    other: Tree,
    probes: np.ndarray,
    pose: np.ndarray,
    tolerance: float,
    chords: bool,
    patience: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Each probe's distance and excess, in the other's units.

    With `patience`, it ends so many probes after the first excess, and only the largest distance is exact.
    """
    distances, excess, stack = np.zeros(len(probes)), np.zeros(len(probes)), np.empty(DEPTH, np.int32)
    face, largest, last = _ZERO, 0.0, len(probes)
    for row in range(len(probes)):
        enough = min(max(largest, tolerance / 1000), tolerance) if patience else 0.0
        distances[row], excess[row], face = _gauge(
            own, other, probes, row, pose, tolerance, chords, enough, face, stack
        )
        if excess[row] and _is_buried(own, probes, row, stack):
            distances[row] = excess[row] = 0
        largest = max(largest, distances[row])
        if patience and excess[row]:
            last = min(last, row + patience)
        if row == last:
            break
    return distances, excess


@njit(cache=True, nogil=True)
def sweep(
    own: Tree,
    other: Tree,
    probes: np.ndarray,
    terms: np.ndarray,
    angle: float,
    tolerance: float,
    chords: bool,
) -> float:
    """The first angle from this one on at which all probes fit, or one past a full turn.

    The pose at an angle is terms[0] + cos(angle) terms[1] + sin(angle) terms[2]. A probe that is too far
    by d must travel d before it can fit, so most angles are never looked at.
    """
    pose, stack, faces = np.empty((4, 4)), np.empty(DEPTH, np.int32), np.zeros(len(probes), np.int64)
    row, fitting, stride, before = _ZERO, 0, 0.0, np.inf
    while fitting < len(probes) and angle < 2 * np.pi:
        if not fitting:
            for i in range(3):
                for j in range(4):
                    pose[i, j] = (
                        terms[0, i, j] + np.cos(angle) * terms[1, i, j] + np.sin(angle) * terms[2, i, j]
                    )
        _, excess, faces[row] = _gauge(
            own, other, probes, row, pose, tolerance, chords, tolerance, faces[row], stack
        )
        if excess:
            arm = _placed(terms[1], probes, row)[0]
            safe = (excess + tolerance / 2) / (np.sqrt(dot(arm, arm)) + 1e-300)
            stride = max(safe, min(2 * stride, LONGEST_STRIDE)) if excess > 0.8 * before else safe
            angle, fitting, before = angle + stride, 0, excess
        else:
            row, fitting, before = (row + 1) % len(probes), fitting + 1, np.inf
    return angle


@njit(cache=True, nogil=True)
def pulls(other: Tree, probes: np.ndarray, pose: np.ndarray, within: float) -> np.ndarray:
    """For each probe: its place, the way from the nearest spot that faces alike, that distance, the slack.

    A probe with no such spot `within` reach has no way.
    """
    rows, stack = np.zeros((len(probes), 8)), np.empty(DEPTH, np.int32)
    for row in range(len(probes)):
        point, normal = _placed(pose, probes, row)
        distance, face = nearest(other, point, normal, within, 0.0, _ZERO, stack)
        rows[row, 6] = distance
        if face >= 0:
            gap, rows[row, 7] = offset(other.triangles, face, point), other.triangles[face, SLACK]
            for axis in range(3):
                rows[row, axis] = point[axis]
                touches = distance < 1e-9 * within
                rows[row, 3 + axis] = (
                    other.triangles[face, NORMAL + axis] if touches else gap[axis] / distance
                )
    return rows
