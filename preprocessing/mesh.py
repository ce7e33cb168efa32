"""A triangle mesh, and the error for a file that does not hold one."""

from dataclasses import dataclass

import numpy as np


class MachineError(Exception):
    """The machine is at fault and the file may be sound, so this is never stored as a rejection."""


class MeshError(Exception):
    """Why one mesh cannot be used. The message is the cause alone; the caller adds the file's name."""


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
