"""One mesh file -> everything that the backbones see of it."""

from pathlib import Path

import numpy as np

from hert.preprocessing.points import sample_points
from hert.preprocessing.pose import pose
from hert.preprocessing.reading import read_mesh
from hert.preprocessing.settings import PreprocessSettings, Up
from hert.preprocessing.signature import signature
from hert.preprocessing.views import render_views
from hert.preprocessing.views.cameras import cameras_for
from hert.preprocessing.voxels import voxelise


def preprocess(
    path: Path, up: Up, settings: PreprocessSettings, device: str = "cpu"
) -> dict[str, np.ndarray]:
    """`views`, `points`, `voxels`, `extents` and `signature`, the same each time. Raises MeshError.

    A folder is an object of the OS-*-core sets, which come already rendered and sampled.
    """
    if path.is_dir():
        from hert.preprocessing.premade import read_premade

        return read_premade(path, settings.size)
    posed = pose(read_mesh(path), up)
    return {
        "views": render_views(posed.mesh, settings, device, cameras_for(posed.turns)),
        "points": sample_points(posed.mesh, poisson=settings.look == "authors"),
        "voxels": voxelise(posed.mesh),
        "extents": posed.extents.astype(np.float32),
        "signature": signature(posed.mesh),
    }
