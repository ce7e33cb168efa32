"""One mesh -> everything that the backbones see of it."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from hert.preprocessing.mesh import Mesh
from hert.preprocessing.pose import pose
from hert.preprocessing.reading import read_mesh
from hert.preprocessing.settings import VIEWS, PreprocessSettings, Up
from hert.preprocessing.signature import signature


def preprocess(
    path: Path, up: Up, settings: PreprocessSettings, device: str = "cpu"
) -> dict[str, np.ndarray]:
    """`views`, `points`, `voxels`, `geometry`, `extents` and `signature`, the same each time.

    A folder is an object of the OS-*-core sets, which come already rendered and sampled. Raises MeshError.
    """
    if path.is_dir():
        from hert.preprocessing.premade import read_premade

        return read_premade(path, settings.size)
    return arrays_of(read_mesh(path), up, settings, ("views", "points", "voxels", "geometry"), device)


def arrays_of(
    mesh: Mesh,
    up: Up,
    settings: PreprocessSettings,
    wanted: Collection[str],
    device: str = "cpu",
    views: Collection[int] = range(VIEWS),
) -> dict[str, np.ndarray]:
    """`extents` and `signature`; the other arrays only if wanted, as Blender and Open3D load slowly."""
    posed, arrays = pose(mesh, up), {}
    if "views" in wanted:
        from hert.preprocessing.views import render_views
        from hert.preprocessing.views.cameras import cameras_for

        arrays["views"] = render_views(posed.mesh, settings, device, cameras_for(posed.turns), views)
    if "points" in wanted:
        from hert.preprocessing.points import sample_points

        arrays["points"] = sample_points(posed.mesh, poisson=settings.look == "authors")
    if "voxels" in wanted:
        from hert.preprocessing.voxels import voxelise

        arrays["voxels"] = voxelise(posed.mesh)
    if "geometry" in wanted:
        from hert.preprocessing.geometry import geometry

        arrays["geometry"] = geometry(posed.surface)
    return arrays | {"extents": posed.extents.astype(np.float32), "signature": signature(posed.surface)}
