"""The cells of a grid that a surface passes through."""

import numpy as np
from numba import njit

from hert.preprocessing.mesh import Mesh
from hert.preprocessing.points import to_open3d
from hert.preprocessing.settings import VOXELS
from hert.preprocessing.system import system_libraries

with system_libraries("Open3D"):
    import open3d as o3d

# A little over the unit cube, so that faces on its walls fall inside the outermost cells.
HALF_SIDE = 0.5 / 0.999
CELL = 2 * HALF_SIDE / VOXELS
STRIDE = 2 * VOXELS  # rows are numbered with a gap, so that only neighbouring cells get adjacent numbers
MARGIN = 1e-6  # in cell widths: a vertex this near to a cell's wall may count for either side


def voxelise(mesh: Mesh) -> np.ndarray:
    """VOXELS^3 booleans, indexed by x, y, z, of a normalised mesh."""
    faces = mesh.faces[_needed(mesh.vertices, mesh.faces)]
    corner = np.full(3, HALF_SIDE)
    grid = o3d.geometry.VoxelGrid.create_from_triangle_mesh_within_bounds(
        to_open3d(Mesh(mesh.vertices, faces)), CELL, -corner, corner
    )
    cells = np.array([voxel.grid_index for voxel in grid.get_voxels()])
    voxels = np.zeros((VOXELS,) * 3, bool)
    voxels[tuple(cells.T)] = True
    return voxels


@njit(cache=True)
def _needed(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Which faces to voxelise. A fine mesh has many that lie within one or two cells already filled."""
    cells = np.empty(len(vertices), np.int32)  # -1 near a wall
    for vertex in range(len(vertices)):
        cell, clear = 0, True
        for axis in range(3):
            place = (vertices[vertex, axis] + HALF_SIDE) / CELL
            cell = cell * STRIDE + int(place)
            clear &= int(place - MARGIN) == int(place + MARGIN)
        cells[vertex] = cell if clear else -1
    needed, filled = np.ones(len(faces), np.bool_), np.zeros(STRIDE**3, np.bool_)
    for face in range(len(faces)):
        a, b, c = cells[faces[face, 0]], cells[faces[face, 1]], cells[faces[face, 2]]
        first, last = min(a, b, c), max(a, b, c)
        if first >= 0 and (a == b or b == c or c == a) and last - first in (0, 1, STRIDE, STRIDE**2):
            needed[face] = not (filled[first] and filled[last])
            filled[first] = filled[last] = True
    return needed
