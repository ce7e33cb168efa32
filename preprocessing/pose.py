"""A mesh in its standard place: Z up, centred on its bounding box, with a longest side of 1."""

from dataclasses import dataclass

import numpy as np

from hert.preprocessing.axes import natural_axes
from hert.preprocessing.mesh import Mesh
from hert.preprocessing.settings import Up
from hert.preprocessing.surface import Surface
from hert.preprocessing.upright import stances

# Rows are the new axes. Both are rotations, so that a left hand stays a left hand.
UPRIGHT = {"z": np.eye(3), "y": np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])}


@dataclass(frozen=True)
class Posed:
    mesh: Mesh
    surface: Surface  # of that mesh
    extents: np.ndarray  # the sides of its bounding box in the original units, longest first
    turns: np.ndarray  # N x 3 x 3: from this pose to each that may be the upright one, the likeliest first
    rotation: np.ndarray  # 3 x 3: from the original axes to this pose


def normalise(mesh: Mesh, up: Up) -> Mesh:
    return pose(mesh, up).mesh


def pose(mesh: Mesh, up: Up) -> Posed:
    surface = Surface.of(mesh)
    rotations = stances(surface, natural_axes(surface)) if up == "unknown" else UPRIGHT[up][None]
    coordinates = rotations[0] @ mesh.vertices.T
    low, high = coordinates.min(1), coordinates.max(1)
    sides = high - low
    vertices = np.ascontiguousarray((coordinates.T - (low + high) / 2) / sides.max())
    surface = surface.moved(rotations[0], 1 / sides.max())
    turns = rotations @ rotations[0].T
    return Posed(Mesh(vertices, mesh.faces), surface, np.sort(sides)[::-1], turns, rotations[0])
