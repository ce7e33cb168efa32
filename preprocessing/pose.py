"""A mesh in its standard place: Z up, centred on its bounding box, with a longest side of 1."""

import numpy as np

from hert.preprocessing.mesh import Mesh
from hert.preprocessing.settings import Up

# Rows are the new axes. Both are rotations, so that a left hand stays a left hand.
UPRIGHT = {"z": np.eye(3), "y": np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])}


def normalise(mesh: Mesh, up: Up) -> Mesh:
    return posed(mesh, up)[0]


def posed(mesh: Mesh, up: Up) -> tuple[Mesh, np.ndarray]:
    """The normalised mesh, and the sides of its bounding box in the original units, longest first."""
    axes = UPRIGHT.get(up, UPRIGHT["z"])
    coordinates = axes @ mesh.vertices.T
    low, high = coordinates.min(1), coordinates.max(1)
    sides = high - low
    vertices = (coordinates.T - (low + high) / 2) / sides.max()
    return Mesh(np.ascontiguousarray(vertices), mesh.faces), np.sort(sides)[::-1]
