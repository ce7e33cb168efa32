"""A vector that is the same for a shape in any pose, at any scale and with any tessellation.

The surface is centred, scaled to a root mean square radius of 1, and spread over concentric shells.
Each shell s is expanded in spherical harmonics, a_slm = mean over the surface of B_s(r) Y_lm(direction),
and the norm over m, which no rotation changes, is kept.
The means are Gauss quadratures, not random samples, so copies agree to about three digits.
"""

from functools import cache
from itertools import combinations

import numpy as np
from numba import njit

from hert.preprocessing.mesh import Mesh
from hert.preprocessing.vectors import cross, dot, edge

LENGTH = 128  # of the part that holds the norms
HANDEDNESS = 4  # the weight of the other part
DEGREES = 65  # degree l sees a feature that repeats l times around the part, such as a gear's teeth
SHELLS, SHELL_STEP = 14, 0.2
STEPS = 256  # of the angular grid, in a full turn
SPACING = 0.035  # between quadrature points
MOST_POINTS = 200_000  # past which a crumpled surface gets a wider spacing
MOST_NODES = 128  # of one Gauss rule
_SHELL_TRIPLES = np.array(list(combinations(range(3, 10), 3)))


def signature(mesh: Mesh) -> np.ndarray:
    """A float32 vector. The Euclidean distance between two says how far the shapes are from being copies."""
    vertices = np.ascontiguousarray(mesh.vertices - mesh.vertices[0], np.float64)
    faces = np.ascontiguousarray(mesh.faces, np.int32)
    area, centre, radius = _moments(vertices, faces)
    area /= radius**2
    spacing = max(SPACING, (area / MOST_POINTS) ** 0.5)
    grid = _spread((vertices - centre) / radius, faces, spacing, *_gauss_rules())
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
    """The two factors of Y_lm (Schmidt's scaling), as coefficients of the cubic splines of `_spread`."""
    step = 2 * np.pi / STEPS
    angles = step * np.arange(STEPS)
    legendre = np.zeros((DEGREES, DEGREES, STEPS))  # order, degree, polar angle
    legendre[0, 0] = 1
    for n in range(1, DEGREES):
        m = np.arange(n)[:, None]
        before = np.sqrt((n - 1) ** 2 - m**2) * legendre[:n, n - 2]
        legendre[:n, n] = ((2 * n - 1) * np.cos(angles) * legendre[:n, n - 1] - before) / np.sqrt(n**2 - m**2)
        legendre[n, n] = np.sqrt(1 - 0.5 / n if n > 1 else 1) * np.sin(angles) * legendre[n - 1, n - 1]
    blur = (2 + np.cos(step * np.arange(STEPS // 2 + 1))) / 3  # of each frequency, by the spline
    legendre = np.fft.irfft(np.fft.rfft(legendre) / blur)[..., np.arange(-1, STEPS // 2 + 3)]
    phases = np.outer(np.arange(DEGREES), step * np.arange(-1, STEPS + 3))
    waves = np.stack([np.cos(phases), np.sin(phases)], axis=1) / blur[:DEGREES, None, None]
    return waves.reshape(2 * DEGREES, -1).astype(np.float32), np.ascontiguousarray(legendre, np.float32)


@cache
def _gauss_rules() -> tuple[np.ndarray, np.ndarray]:
    """Row n: the n Gauss-Legendre nodes on [0, 1], and their weights."""
    nodes, weights = np.zeros((2, MOST_NODES + 1, MOST_NODES))
    for n in range(1, MOST_NODES + 1):
        k = np.arange(1, n)  # Golub and Welsch's method, several times faster than NumPy's leggauss
        x, vectors = np.linalg.eigh(np.diag(k / np.sqrt(4 * k * k - 1), -1))
        nodes[n, :n], weights[n, :n] = (x + 1) / 2, vectors[0] ** 2
    return nodes, weights


@njit(cache=True)
def _moments(vertices: np.ndarray, faces: np.ndarray) -> tuple[float, np.ndarray, float]:
    """The surface's exact area, centre and root mean square radius."""
    total, first, second = 0.0, np.zeros(3), 0.0
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        area = _area(vertices, a, b, c)
        total += area
        for axis in range(3):
            x, y, z = vertices[a, axis], vertices[b, axis], vertices[c, axis]
            first[axis] += area * (x + y + z) / 3
            second += area * (x * x + y * y + z * z + (x + y + z) ** 2) / 12
    centre = first / total
    return total, centre, np.sqrt(second / total - np.sum(centre * centre))


@njit(cache=True, fastmath=True)
def _spread(
    vertices: np.ndarray, faces: np.ndarray, spacing: float, nodes: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The surface's area on a longitude x latitude x shell grid, each point spread by a cubic spline."""
    grid = np.zeros((STEPS + 4, STEPS // 2 + 4, SHELLS), np.float32)
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        ab, bc, ca = _length(vertices, a, b), _length(vertices, b, c), _length(vertices, c, a)
        if ab < min(bc, ca):  # rows run parallel to the shortest side, so that a sliver needs few points
            a, b, c = c, a, b
        elif ca < bc:
            a, b, c = b, c, a
        area = _area(vertices, a, b, c)
        rows = min(int(max(ab, bc, ca) / spacing + 1.7), MOST_NODES)
        for row in range(rows):
            t = nodes[rows, row] if rows > 1 else 2 / 3
            row_area = 2 * nodes[rows, row] * weights[rows, row] * area
            columns = min(int(t * min(ab, bc, ca) / spacing + 1.9), rows)
            for column in range(columns):
                u = t * nodes[columns, column]
                x = (1 - t) * vertices[a, 0] + (t - u) * vertices[b, 0] + u * vertices[c, 0]
                y = (1 - t) * vertices[a, 1] + (t - u) * vertices[b, 1] + u * vertices[c, 1]
                z = (1 - t) * vertices[a, 2] + (t - u) * vertices[b, 2] + u * vertices[c, 2]
                _add_point(grid, x, y, z, row_area * weights[columns, column])
    return grid


@njit(inline="always")
def _add_point(grid: np.ndarray, x: float, y: float, z: float, area: float) -> None:
    per_radian = STEPS / (2 * np.pi)
    j, latitude = _spline(np.arctan2(np.sqrt(x * x + y * y), z) * per_radian)
    i, longitude = _spline((np.arctan2(y, x) + np.pi) * per_radian)
    k, shell = _spline(min(np.sqrt(x * x + y * y + z * z) / SHELL_STEP, SHELLS - 3.001))
    for di in range(4):
        for dj in range(4):
            share = np.float32(area * longitude[di] * latitude[dj])
            for dk in range(4):
                grid[i + np.uint64(di), j + np.uint64(dj), k + np.uint64(dk)] += share * np.float32(shell[dk])


@njit(inline="always")
def _spline(position: float) -> tuple[np.uint64, tuple[float, float, float, float]]:
    """The first of the four cells that a cubic B-spline at `position` covers, and its weight in each."""
    cell = int(position)
    t = position - cell
    s = 1 - t
    return np.uint64(cell), (s**3 / 6, 2 / 3 - t * t * (1 - t / 2), 2 / 3 - s * s * (1 - s / 2), t**3 / 6)


@njit(inline="always")
def _length(vertices: np.ndarray, a: int, b: int) -> float:
    side = edge(vertices, a, b)
    return np.sqrt(dot(side, side))


@njit(inline="always")
def _area(vertices: np.ndarray, a: int, b: int, c: int) -> float:
    normal = cross(edge(vertices, a, b), edge(vertices, a, c))
    return np.sqrt(dot(normal, normal)) / 2
