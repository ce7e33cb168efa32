"""A vector that is the same for a shape in any pose, at any scale and with any tessellation.

The surface is centred, scaled to a root mean square radius of 1, and spread over concentric shells.
Each shell s is expanded in spherical harmonics, a_slm = mean over the surface of B_s(r) Y_lm(direction),
and the norm over m, which no rotation changes, is kept.
The means are Gauss quadratures, not random samples, so copies agree to about three digits.
"""

from functools import cache
from itertools import combinations

import numpy as np

from hert.preprocessing.mesh import Mesh
from hert.preprocessing.quadrature import SHELL_STEP, SHELLS, SPACING, STEPS, spread
from hert.preprocessing.surface import Surface

LENGTH = 128  # how many of the signature's numbers describe the norms
HANDEDNESS = 4  # the weight of the remaining numbers, which tell a shape from its mirror image
DEGREES = 65  # degree l sees a feature that repeats l times around the part, such as a gear's teeth
_SHELL_TRIPLES = np.array(list(combinations(range(3, 10), 3)))


def signature(shape: Mesh | Surface) -> np.ndarray:
    """A float32 vector. The Euclidean distance between two says how far the shapes are from being copies."""
    grid, area = spread(Surface.of(shape) if isinstance(shape, Mesh) else shape)
    coefficients = _expand(grid) / np.float32(area)
    norms = np.sqrt(np.square(coefficients).sum(axis=(0, 1)))
    return np.concatenate([_projection() @ norms.ravel(), HANDEDNESS * _handedness(coefficients)])


def _handedness(coefficients: np.ndarray) -> np.ndarray:
    """det(u, v, w) / (|u|^2 + |v|^2 + |w|^2) for the degree 1 vectors of three shells: a mirror negates it.

    The norms are the same for a left-hand and a right-hand part. Dividing keeps noise from growing.
    """
    vectors = coefficients[[1, 1, 0], [0, 1, 0], 1].T
    triples = vectors[_SHELL_TRIPLES]
    return np.linalg.det(triples) / (np.square(triples).sum(axis=(1, 2)) + np.float32(1e-12))


@cache
def _projection() -> np.ndarray:
    """A fixed random map that shortens the norms to LENGTH numbers and keeps distances to about 10%."""
    random = np.random.RandomState(0)  # the one generator whose stream NumPy has frozen
    matrix = random.normal(size=(LENGTH, DEGREES, SHELLS)) / np.sqrt(LENGTH)
    degrees, radii = np.arange(DEGREES)[:, None], SHELL_STEP * np.arange(-1, SHELLS - 1)
    # Near the centre, high degrees are finer than the quadrature, and odd ones jump in sign across it.
    resolved = (degrees <= 6 + 1.5 * radii / SPACING) & ((degrees % 2 == 0) | (radii > 1.5 * SHELL_STEP))
    return (matrix * resolved).reshape(LENGTH, -1).astype(np.float32)


def _expand(grid: np.ndarray) -> np.ndarray:
    """longitude x latitude x shell -> order x (cosine, sine) x degree x shell."""
    waves, legendre = _harmonics()
    return legendre[:, None] @ (waves @ grid.reshape(len(grid), -1)).reshape(DEGREES, 2, -1, SHELLS)


@cache
def _harmonics() -> tuple[np.ndarray, np.ndarray]:
    """The two factors of Y_lm (Schmidt's scaling), as coefficients of the cubic splines of `spread`."""
    step = 2 * np.pi / STEPS
    angles = step * np.arange(STEPS)
    legendre = np.zeros((DEGREES, DEGREES, STEPS))  # order, degree, polar angle
    legendre[0, 0] = 1
    for n in range(1, DEGREES):
        m = np.arange(n)[:, None]
        before = np.sqrt((n - 1) ** 2 - m**2) * legendre[:n, n - 2]
        legendre[:n, n] = ((2 * n - 1) * np.cos(angles) * legendre[:n, n - 1] - before) / np.sqrt(n**2 - m**2)
        legendre[n, n] = np.sqrt(1 - 0.5 / n if n > 1 else 1) * np.sin(angles) * legendre[n - 1, n - 1]
    blur = (2 + np.cos(step * np.arange(STEPS // 2 + 1))) / 3  # the splines damp each frequency so
    sharpen = np.fft.irfft(np.fft.rfft(np.eye(STEPS)) / blur)[:, np.arange(-1, STEPS // 2 + 3)]
    legendre = legendre @ sharpen
    phases = np.outer(np.arange(DEGREES), step * np.arange(-1, STEPS + 3))
    waves = np.stack([np.cos(phases), np.sin(phases)], axis=1) / blur[:DEGREES, None, None]
    return waves.reshape(2 * DEGREES, -1).astype(np.float32), np.ascontiguousarray(legendre, np.float32)
