"""Integrals over a mesh's surface, which do not depend on how it is cut into triangles."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit

from hert.preprocessing.mesh import Mesh
from hert.preprocessing.vectors import cross, dot, edge


@dataclass(frozen=True)
class Surface:
    vertices: np.ndarray  # V x 3, about the centre of the surface
    faces: np.ndarray
    areas: np.ndarray  # of each face
    covariance: np.ndarray  # 3 x 3

    @classmethod
    def of(cls, mesh: Mesh) -> "Surface":
        vertices = np.ascontiguousarray(mesh.vertices - mesh.vertices[0], np.float64)  # it may lie far away
        faces = np.ascontiguousarray(mesh.faces, np.int32)
        areas, centre, squares = _moments(vertices, faces)
        return cls(vertices - centre, faces, areas, squares - np.outer(centre, centre))

    @cached_property
    def shares(self) -> np.ndarray:
        return self.areas / self.areas.sum()

    def corners(self, chosen: np.ndarray) -> np.ndarray:
        """3 x N x 3, of the chosen faces."""
        return self.vertices[self.faces[chosen].T]

    def normals(self, chosen: np.ndarray) -> np.ndarray:
        """N x 3 unit vectors, of either sign."""
        a, b, c = self.corners(chosen)
        return np.cross(b - a, c - a) / np.maximum(2 * self.areas[chosen], np.finfo(float).tiny)[:, None]


@njit(cache=True)
def _moments(vertices: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each face's area, and the exact means of p and of p p' over the surface."""
    areas, first, second = np.empty(len(faces)), np.zeros(3), np.zeros((3, 3))
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        normal = cross(edge(vertices, a, b), edge(vertices, a, c))
        areas[face] = area = np.sqrt(dot(normal, normal)) / 2
        along = (
            (vertices[a, 0], vertices[b, 0], vertices[c, 0]),
            (vertices[a, 1], vertices[b, 1], vertices[c, 1]),
            (vertices[a, 2], vertices[b, 2], vertices[c, 2]),
        )
        for i in range(3):
            first[i] += area * sum(along[i])
            for j in range(3):
                second[i, j] += area * (dot(along[i], along[j]) + sum(along[i]) * sum(along[j]))
    return areas, first / (3 * areas.sum()), second / (12 * areas.sum())
