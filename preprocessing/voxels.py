"""The cells of a grid that a surface passes through."""

import numpy as np
import open3d as o3d

from hert.preprocessing.settings import VOXELS

# A little over the unit cube, so that faces on its walls fall inside the outermost cells.
HALF_SIDE = 0.5 / 0.999


def voxelise(surface: o3d.geometry.TriangleMesh) -> np.ndarray:
    """VOXELS^3 booleans, indexed by x, y, z, of a normalised mesh."""
    corner = np.full(3, HALF_SIDE)
    grid = o3d.geometry.VoxelGrid.create_from_triangle_mesh_within_bounds(
        surface, 2 * HALF_SIDE / VOXELS, -corner, corner
    )
    cells = np.array([voxel.grid_index for voxel in grid.get_voxels()])
    voxels = np.zeros((VOXELS,) * 3, bool)
    voxels[tuple(cells.T)] = True
    return voxels
