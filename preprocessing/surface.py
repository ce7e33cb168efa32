"""A mesh's surface: its areas, its moments and points on it, whichever way it is cut into triangles."""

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
        # Moved to the origin first: the moments of a mesh that lies far away would lose their digits.
        vertices = np.ascontiguousarray(mesh.vertices - mesh.vertices[0], np.float64)
        faces = np.ascontiguousarray(mesh.faces, np.int32)
        areas, centre, squares = _moments(vertices, faces)
        return cls(vertices - centre, faces, areas, squares - np.outer(centre, centre))

    def moved(self, rotation: np.ndarray, scale: float) -> "Surface":
        """The surface of the rotated and scaled mesh, without a second pass over its faces."""
        linear = scale * rotation
        covariance = linear @ self.covariance @ linear.T
        return Surface(self.vertices @ linear.T, self.faces, scale**2 * self.areas, covariance)

    @cached_property
    def shares(self) -> np.ndarray:
        return self.areas / self.areas.sum()

    def sample(self, fractions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """N x 3 points, uniform by area, and the face of each. The same spots are drawn in any pose.

        `fractions` is 2 x N numbers between 0 and 1, which place each point within its face.
        """
        faces = draw(self.shares, fractions.shape[1])
        along, across = np.sqrt(fractions[0]), fractions[1]
        weights = np.stack([1 - along, along * (1 - across), along * across])
        return np.einsum("cn,cnk->nk", weights, self.corners(faces)), faces

    def corners(self, chosen: np.ndarray) -> np.ndarray:
        """3 x N x 3, of the chosen faces."""
        return self.vertices[self.faces[chosen].T]

    def normals(self, chosen: np.ndarray) -> np.ndarray:
        """N x 3 unit vectors, of either sign."""
        a, b, c = self.corners(chosen)
        return np.cross(b - a, c - a) / np.maximum(2 * self.areas[chosen], np.finfo(float).tiny)[:, None]


def draw(shares: np.ndarray, count: int) -> np.ndarray:
    """Indices at even steps along the running total, so that each comes in proportion to its share."""
    total = np.cumsum(shares)
    return np.searchsorted(total, (np.arange(count) + 0.5) / count * total[-1])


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
