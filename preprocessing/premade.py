"""Objects of the OS-*-core sets: folders of views, points and voxels that are made already."""

import re
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.spatial import KDTree

from hert.preprocessing.geometry import geometry
from hert.preprocessing.mesh import Mesh, MeshError
from hert.preprocessing.settings import POINTS, VIEWS, VOXELS
from hert.preprocessing.surface import Surface
from hert.preprocessing.system import system_libraries

with system_libraries("Open3D"):
    import open3d as o3d

POINTS_FILE = f"pointcloud/pt_{POINTS}.pts"
VOXELS_FILE = f"voxel/vox_{VOXELS}.ply"
VIEW_NAME = re.compile(r"[^.].*_(\d+)\.(?:jpe?g|png)", re.IGNORECASE)


def read_premade(folder: Path, size: int) -> dict[str, np.ndarray]:
    """`views`, `points`, `voxels` and `geometry`, as `sample.preprocess` gives them for a mesh."""
    arrays = {
        "views": _read_views(folder, size),
        "points": _read_points(folder),
        "voxels": read_voxels(folder),
    }
    return arrays | {"geometry": geometry(Surface.of(discs(arrays["points"].astype(float))))}


def write_premade(folder: Path, views: np.ndarray, points: np.ndarray, voxels: np.ndarray) -> None:
    for part in ("image", "pointcloud", "voxel"):
        (folder / part).mkdir(parents=True)
    for number, view in enumerate(views):
        Image.fromarray(view).convert("RGB").save(folder / "image" / f"h_{number}.jpg", quality=95)
    np.savetxt(folder / POINTS_FILE, points, "%.10f", header=str(len(points)), comments="")
    centres = o3d.geometry.PointCloud(o3d.utility.Vector3dVector(np.argwhere(voxels) + (1 - VOXELS) / 2))
    corner = np.full(3, VOXELS / 2)
    grid = o3d.geometry.VoxelGrid.create_from_point_cloud_within_bounds(centres, 1, -corner, corner)
    if not o3d.io.write_voxel_grid(str(folder / VOXELS_FILE), grid):
        raise OSError(f"{folder / VOXELS_FILE} could not be written")


def read_voxels(folder: Path) -> np.ndarray:
    """Centred, as ours are. The authors' grids start at the object's corner and may be one cell too long."""
    with o3d.utility.VerbosityContextManager(o3d.utility.VerbosityLevel.Error):
        grid = o3d.io.read_voxel_grid(str(folder / VOXELS_FILE))  # Open3D 0.18 takes no Path
    cells = np.array([voxel.grid_index for voxel in grid.get_voxels()])
    if not len(cells):
        raise MeshError(f"{VOXELS_FILE} is missing, empty or damaged")
    if np.ptp(cells, axis=0).max() > VOXELS:
        raise MeshError(f"{VOXELS_FILE} is more than {VOXELS} cells across")
    cells += (VOXELS - cells.min(0) - cells.max(0)) // 2
    voxels = np.zeros((VOXELS,) * 3, bool)
    voxels[tuple(cells.clip(0, VOXELS - 1).T)] = True
    return voxels


def _read_views(folder: Path, size: int) -> np.ndarray:
    files = {
        int(match[1]): file for file in folder.glob("image/*") if (match := VIEW_NAME.fullmatch(file.name))
    }
    if not files or len(files) % VIEWS or max(files) - min(files) != len(files) - 1:
        raise MeshError(f"image/ holds {len(files)} views, not a multiple of {VIEWS} numbered in a row")
    views = []
    for number in sorted(files)[:: len(files) // VIEWS]:
        try:
            with Image.open(files[number], formats=["JPEG", "PNG"]) as image:
                views.append(image.convert("L").resize((size, size), Image.Resampling.BILINEAR))
        except OSError as error:
            raise MeshError(f"image/{files[number].name} is not a whole JPEG or PNG picture") from error
    return np.stack([np.asarray(view) for view in views])


def _read_points(folder: Path) -> np.ndarray:
    try:
        points = np.loadtxt(folder / POINTS_FILE, np.float32, skiprows=1, usecols=(0, 1, 2), ndmin=2)
    except (OSError, ValueError) as error:
        raise MeshError(f"{POINTS_FILE} is missing or damaged") from error
    if len(points) != POINTS or not np.isfinite(points).all():
        raise MeshError(f"{POINTS_FILE} does not hold {POINTS} finite points")
    return points


def discs(points: np.ndarray) -> Mesh:
    """A stand-in for the lost mesh: a small triangle at each point, in the plane of its neighbours."""
    distances, near = KDTree(points).query(points, 9)
    offsets = points[near] - points[near].mean(1, keepdims=True)
    planes = np.linalg.svd(offsets, full_matrices=False)[2][:, :2]
    if not (reach := 1.5 * distances[:, 1:4].mean()):
        raise MeshError(f"the points of {POINTS_FILE} coincide")
    angles = 2 * np.pi * np.arange(3) / 3
    corners = points[:, None] + reach * np.stack([np.cos(angles), np.sin(angles)], 1) @ planes
    return Mesh(corners.reshape(-1, 3), np.arange(3 * len(points)).reshape(-1, 3))
