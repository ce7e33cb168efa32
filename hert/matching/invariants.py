"""A few numbers that no pose, scale or mirror changes, and tessellation only a little."""

import numpy as np
from numba import njit

from hert.preprocessing.mesh import Mesh
from hert.preprocessing.surface import Surface
from hert.preprocessing.vectors import cross, dot, edge

# A six-point rule for a triangle, exact up to degree 4: a weight, and the share of each far corner.
_RULE = ((0.223381589678011, 0.445948490915965), (0.109951743655322, 0.091576213509771))


def invariants(mesh: Mesh) -> np.ndarray:
    """Nine float32. Lengths are in units of the radius: the root mean square distance from the centre.

    0: the logarithm of the root of the area. With the area itself, this gives the radius.
    1, 2: the least and the middle spread along the principal axes.
    3: the distance of the farthest vertex.
    4, 5: how far the squared distance varies, and how lopsided it is.
    6: the root mean square distance of the triangles' planes.
    7, 8: the least and the middle share of the area that faces along a principal direction of the normals.
    """
    surface = Surface.of(mesh)
    spreads = np.sqrt(np.abs(np.linalg.eigvalsh(surface.covariance)))
    radius = np.linalg.norm(spreads)
    vertices = surface.vertices / radius
    fourth, lopsided, planes, facing = means(vertices, surface.faces, surface.shares)
    farthest = np.sqrt(np.einsum("ij,ij->i", vertices, vertices).max())
    measures = farthest, fourth**0.25, np.linalg.norm(lopsided), np.sqrt(planes)
    area = np.log(np.sqrt(surface.areas.sum()) / radius)
    return np.array([area, *spreads[:2] / radius, *measures, *np.linalg.eigvalsh(facing)[:2]], np.float32)


@njit(cache=True, nogil=True)
def means(
    vertices: np.ndarray, faces: np.ndarray, shares: np.ndarray
) -> tuple[float, np.ndarray, float, np.ndarray]:
    """Of |p|^4, |p|^2 p, (n.p)^2 and n n' over the points p of the surface, with their normals n."""
    fourth, lopsided, planes, facing = 0.0, np.zeros(3), 0.0, np.zeros((3, 3))
    for face in range(len(faces)):
        for corner in range(3):
            a = faces[face, corner]
            u, v = (
                edge(vertices, a, faces[face, (corner + 1) % 3]),
                edge(vertices, a, faces[face, corner - 1]),
            )
            for weight, t in _RULE:
                x, y = vertices[a, 0] + t * (u[0] + v[0]), vertices[a, 1] + t * (u[1] + v[1])
                point = x, y, vertices[a, 2] + t * (u[2] + v[2])
                fourth += shares[face] * weight * dot(point, point) ** 2
                for i in range(3):
                    lopsided[i] += shares[face] * weight * dot(point, point) * point[i]
        normal = cross(u, v)
        share = shares[face] / (dot(normal, normal) + 1e-300)
        planes += share * dot(normal, point) ** 2
        for i in range(3):
            for j in range(3):
                facing[i, j] += share * normal[i] * normal[j]
    return fourth, lopsided, planes, facing
