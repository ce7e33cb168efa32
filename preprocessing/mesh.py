"""A triangle mesh, and the errors that reading one can raise."""

from dataclasses import dataclass

import numpy as np

from hert.preprocessing.errors import MachineError, MeshError

__all__ = ["MachineError", "Mesh", "MeshError"]


@dataclass(frozen=True)
class Mesh:
    vertices: np.ndarray  # V x 3 float64
    faces: np.ndarray  # F x 3 integer indices

    @property
    def extents(self) -> np.ndarray:
        """The sides of the bounding box along x, y and z."""
        return np.ptp(self.vertices, axis=0)

    @property
    def area(self) -> float:
        a, b, c = self.vertices[self.faces.T]
        return float(np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2)
