"""A mesh in its standard place: Z up, centred on its bounding box, with a longest side of 1."""

import numpy as np

from hert.preprocessing.axes import Surface, natural_axes
from hert.preprocessing.mesh import Mesh
from hert.preprocessing.settings import Up
from hert.preprocessing.upright import stand_up

# Rows are the new axes. Both are rotations, so that a left hand stays a left hand.
UPRIGHT = {"z": np.eye(3), "y": np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])}


def normalise(mesh: Mesh, up: Up) -> Mesh:
    return posed(mesh, up)[0]


def posed(mesh: Mesh, up: Up) -> tuple[Mesh, np.ndarray]:
    """The normalised mesh, and the sides of its bounding box in the original units, longest first."""
    coordinates = rotation(mesh, up) @ mesh.vertices.T
    low, high = coordinates.min(1), coordinates.max(1)
    sides = high - low
    vertices = (coordinates.T - (low + high) / 2) / sides.max()
    return Mesh(np.ascontiguousarray(vertices), mesh.faces), np.sort(sides)[::-1]


def rotation(mesh: Mesh, up: Up) -> np.ndarray:
    if up != "unknown":
        return UPRIGHT[up]
    surface = Surface.of(mesh)
    return stand_up(surface, natural_axes(surface))
