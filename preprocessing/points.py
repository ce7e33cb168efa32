"""Points spread evenly over a surface."""

import numpy as np

from hert.preprocessing.mesh import Mesh
from hert.preprocessing.settings import POINTS
from hert.preprocessing.system import system_libraries

with system_libraries("Open3D"):
    import open3d as o3d

CANDIDATES = 3 * POINTS


def to_open3d(mesh: Mesh) -> o3d.geometry.TriangleMesh:
    if hasattr(o3d.utility, "set_max_threads"):  # from Open3D 0.20 on, its pool ignores OMP_NUM_THREADS
        o3d.utility.set_max_threads(1)
    # Open3D copies in one step only from writable arrays of exactly these types.
    vertices = np.array(mesh.vertices, np.float64, order="C")
    faces = np.array(mesh.faces, np.int32, order="C")
    return o3d.geometry.TriangleMesh(o3d.utility.Vector3dVector(vertices), o3d.utility.Vector3iVector(faces))


def sample_points(mesh: Mesh, poisson: bool = False) -> np.ndarray:
    """POINTS x 3 float32: the farthest apart of a uniform sample, or the slower Poisson-disk sample."""
    surface = to_open3d(mesh)
    o3d.utility.random.seed(0)
    if poisson:
        cloud = surface.sample_points_poisson_disk(POINTS)
    else:
        cloud = surface.sample_points_uniformly(CANDIDATES).farthest_point_down_sample(POINTS)
    return np.asarray(cloud.points, np.float32)
