"""A vector that is alike for shapes of one kind, in any pose, at any scale and with any tessellation.

It is made of histograms over points of the surface, and sees what views miss: bores, walls and the far
side. Some are taken after stretching the shape to equal spread along its principal axes, so that a long
bolt is like a short one. The others keep its proportions.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np
from numba import njit

from hert.preprocessing.rays import Probes, lengths_of, probe, unit
from hert.preprocessing.surface import Surface

LENGTH = 768
PARTNERS = 16  # points with which each point is paired
THINNEST = 0.03  # of the radius: a flatter shape is stretched no further

Axis = tuple[np.ndarray, int]  # of a histogram: values between 0 and 1, and the number of bins


def geometry(surface: Surface) -> np.ndarray:
    """LENGTH float32 numbers, to be compared by cosine once the mean of a collection is taken away."""
    variances, axes = np.linalg.eigh(surface.covariance)
    surface = surface.moved(axes.T, variances.sum() ** -0.5)
    points = surface.sample(np.random.RandomState(0).random_sample((2, 16_384)))[0]
    lopsided = (points * points * points).sum(0)  # NumPy's power is far slower
    probes = probe(surface.moved(np.diag(np.copysign(1, lopsided)), 1))  # each axis towards the longer tail

    spread = np.sqrt(np.maximum(variances / variances.sum(), THINNEST**2))
    stretched = replace(probes, points=probes.points / spread / 3**0.5, normals=unit(probes.normals * spread))
    histograms = [
        _pairs(probes),
        _pairs(stretched),
        _shells(probes, 6, 5, (probes.openness, 3), (np.log(probes.thickness.clip(0.02) / 0.02) / 5, 5)),
        _shells(stretched, 10, 9, (probes.openness, 4)),
        np.concatenate(list(_profiles(probes, spread))) / 3**0.5,
    ]
    return _shorten(np.concatenate(histograms))


def _pairs(probes: Probes) -> np.ndarray:
    """Of pairs of points: their distance, each normal's angle to their line, and the normals' angle."""
    points, normals, count = probes.points, probes.normals, len(probes.points)
    partners = (np.arange(count) + np.arange(1, PARTNERS + 1)[:, None]) % count
    lines, far_normals = points.take(partners, 0) - points, normals.take(partners, 0)
    directions = unit(lines)
    near, far = _angle(directions, normals), 1 - _angle(directions, far_normals)
    return _histogram(
        probes.weights * probes.weights[partners],
        (lengths_of(lines) / 3.1, 8),
        (np.minimum(near, far), 7),
        (np.maximum(near, far), 7),
        (_angle(normals, far_normals), 5),
    )


def _shells(probes: Probes, radii: int, angles: int, *others: Axis) -> np.ndarray:
    """Of points: the distance from the centre, and whether the surface faces the centre or away from it."""
    facing = _angle(unit(probes.points), probes.normals)
    return _histogram(probes.weights, (lengths_of(probes.points) / 1.9, radii), (facing, angles), *others)


def _profiles(probes: Probes, spread: np.ndarray) -> Iterator[np.ndarray]:
    """The section that turning about each principal axis would give: height, radius, and facing in or out."""
    for axis in range(3):
        across = probes.points * (np.arange(3) != axis)
        radii = lengths_of(across)
        yield _histogram(
            probes.weights,
            (probes.points[:, axis] / (4 * spread[axis]) + 0.5, 8),
            (radii / (1.6 * np.sqrt(np.mean(radii**2))), 7),
            (_angle(unit(across), probes.normals), 5),
        )


def _angle(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Between unit vectors, in half turns."""
    return np.arccos(np.einsum("...k,...k->...", first, second).clip(-1, 1)) / np.pi


def _histogram(weights: np.ndarray, *axes: Axis) -> np.ndarray:
    """A unit vector: the square roots of the bins' shares, so that a few full bins do not drown the rest."""
    values = np.stack([each.ravel() for each, _ in axes], axis=1).clip(0, 1 - 1e-9)
    counts = _count(values, np.array([bins for _, bins in axes]), weights.ravel())
    return np.sqrt(counts / counts.sum())


@njit(cache=True)
def _count(values: np.ndarray, bins: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each row is shared among the bins around it, since machined faces would lie on the bins' borders."""
    counts = np.zeros(bins.prod())
    places, shares = np.empty(1 << len(bins), np.uint64), np.empty(1 << len(bins))
    for row in range(len(values)):
        places[0], shares[0] = 0, weights[row]
        for axis in range(len(bins)):  # each splits every corner so far in two
            position, corners = values[row, axis] * (bins[axis] - 1), np.uint64(1 << axis)
            lower, fraction = np.uint64(position), position - int(position)
            for corner in range(corners):
                places[corner] = places[corner] * np.uint64(bins[axis]) + lower
                places[corners + corner] = places[corner] + np.uint64(1)
                shares[corners + corner] = shares[corner] * fraction
                shares[corner] *= 1 - fraction
        for corner in range(len(places)):
            counts[places[corner]] += shares[corner]
    return counts


def _shorten(vector: np.ndarray) -> np.ndarray:
    """Add up the numbers with random signs in LENGTH random groups, which nearly keeps dot products."""
    groups, signs = _sketch(len(vector))
    return np.bincount(groups, signs * vector, LENGTH).astype(np.float32)


@cache
def _sketch(length: int) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.RandomState(0)
    return random.permutation(length) % LENGTH, random.choice([-1.0, 1.0], length)
