"""A surface's area on a spherical grid, by Gauss quadrature, so that its triangles leave no trace."""

from functools import cache

import numpy as np
from numba import njit

from hert.preprocessing.surface import Surface
from hert.preprocessing.vectors import Vector, dot, edge

SHELLS, SHELL_STEP = 14, 0.2
STEPS = 256  # cells of the angular grid in a full turn
SPACING = 0.035  # between quadrature points
MOST_POINTS = 200_000  # a surface that would need more points gets a wider spacing
MOST_NODES = 128  # the most points along one side of a face
SPECK = 0.3 * SPACING  # a face whose sides are all shorter than this needs only one point
SLOTS = 65_521  # the size of a hash table, and so a prime


def spread(surface: Surface) -> tuple[np.ndarray, float]:
    """The area by longitude, latitude and shell, and its total, about the centre and for a radius of 1."""
    radius, faces, specks = np.sqrt(np.trace(surface.covariance)), surface.faces, np.empty((0, 4))
    vertices, areas = surface.vertices / radius, surface.areas / radius**2
    area = areas.sum()
    if len(faces) > MOST_POINTS:
        specks, large = _gather_specks(vertices, faces, areas)
        faces, areas = faces[large], areas[large]
    spacing = max(SPACING, (area / MOST_POINTS) ** 0.5)
    return _spread(vertices, faces, areas, specks, spacing, *_gauss_rules()), area


@cache
def _gauss_rules() -> tuple[np.ndarray, np.ndarray]:
    """Row n: the n Gauss-Legendre nodes on [0, 1], and their weights."""
    # Newton's method, on the roots of all the Legendre polynomials at once: every worker waits for this.
    row, column = np.tril_indices(MOST_NODES + 1, -1, MOST_NODES)
    x = -np.cos(np.pi * (column + 0.75) / (row + 0.5))
    for _ in range(5):
        before, value = np.ones_like(x), x.copy()
        for n in range(2, MOST_NODES + 1):
            rest = slice(n * (n - 1) // 2, None)  # row n and those after it
            following = (2 - 1 / n) * x[rest] * value[rest] - (1 - 1 / n) * before[rest]
            before[rest], value[rest] = value[rest], following
        slope = row * (x * value - before) / (x * x - 1)
        x -= value / slope
    nodes, weights = np.zeros((2, MOST_NODES + 1, MOST_NODES))
    nodes[row, column], weights[row, column] = (x + 1) / 2, 1 / ((1 - x * x) * slope**2)
    return nodes, weights


@njit(cache=True, fastmath=True)
def _gather_specks(vertices: np.ndarray, faces: np.ndarray, areas: np.ndarray) -> tuple[np.ndarray, ...]:
    """One point (x, y, z, area) for the tiny faces in each cube of their size, and which faces are larger.

    A cube that loses its slot in the hash table starts a second point, which costs time but no accuracy.
    """
    specks, large = np.empty((len(faces), 4)), np.zeros(len(faces), np.bool_)
    cubes, rows = np.zeros(SLOTS, np.int64), np.empty(SLOTS, np.int64)
    speck_count = 0
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        ab, bc, ca = edge(vertices, a, b), edge(vertices, b, c), edge(vertices, c, a)
        if max(dot(ab, ab), dot(bc, bc), dot(ca, ca)) > SPECK**2:
            large[face] = True
            continue
        x, y, z = _centre(vertices, a, b, c)
        cube = int(x / SPECK + 2**19) << 40 | int(y / SPECK + 2**19) << 20 | int(z / SPECK + 2**19)
        slot, area = cube % SLOTS, areas[face] + 1e-300
        if cubes[slot] != cube:
            cubes[slot], rows[slot] = cube, speck_count
            specks[speck_count] = 0
            speck_count += 1
        for column, value in enumerate((x, y, z, 1.0)):
            specks[rows[slot], column] += area * value
    specks = specks[:speck_count]
    specks[:, :3] /= specks[:, 3:]
    return specks, large


@njit(cache=True, fastmath=True)
def _spread(
    vertices: np.ndarray,
    faces: np.ndarray,
    areas: np.ndarray,
    specks: np.ndarray,
    spacing: float,
    nodes: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """The surface's area on a longitude x latitude x shell grid, each point spread by a cubic spline."""
    grid = np.zeros((STEPS + 4, STEPS // 2 + 4, SHELLS), np.float32)
    for x, y, z, area in specks:
        _add_point(grid, x, y, z, area)
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        ab, bc, ca = _length(vertices, a, b), _length(vertices, b, c), _length(vertices, c, a)
        if ab < min(bc, ca):  # rows run parallel to the shortest side, so that a sliver needs few points
            a, b, c = c, a, b
        elif ca < bc:
            a, b, c = b, c, a
        rows = min(int(max(ab, bc, ca) / spacing + 1.7), MOST_NODES)
        for row in range(rows):
            t = nodes[rows, row] if rows > 1 else 2 / 3
            row_area = 2 * nodes[rows, row] * weights[rows, row] * areas[face]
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
def _centre(vertices: np.ndarray, a: int, b: int, c: int) -> Vector:
    return (
        (vertices[a, 0] + vertices[b, 0] + vertices[c, 0]) / 3,
        (vertices[a, 1] + vertices[b, 1] + vertices[c, 1]) / 3,
        (vertices[a, 2] + vertices[b, 2] + vertices[c, 2]) / 3,
    )


@njit(inline="always")
def _length(vertices: np.ndarray, a: int, b: int) -> float:
    side = edge(vertices, a, b)
    return np.sqrt(dot(side, side))
