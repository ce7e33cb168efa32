"""Arithmetic on single 3-vectors for compiled loops, as tuples, which need no allocation."""

import numpy as np
from numba import njit

Vector = tuple[float, float, float]


@njit(inline="always")
def edge(vertices: np.ndarray, a: int, b: int) -> Vector:
    return vertices[b, 0] - vertices[a, 0], vertices[b, 1] - vertices[a, 1], vertices[b, 2] - vertices[a, 2]


@njit(inline="always")
def cross(u: Vector, v: Vector) -> Vector:
    return u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]


@njit(inline="always")
def dot(u: Vector, v: Vector) -> float:
    return u[0] * v[0] + u[1] * v[1] + u[2] * v[2]
