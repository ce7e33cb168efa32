"""One mesh file -> everything that the backbones see of it."""

from pathlib import Path

import numpy as np

from hert.preprocessing.points import sample_points, to_open3d
from hert.preprocessing.pose import posed
from hert.preprocessing.reading import read_mesh
from hert.preprocessing.settings import PreprocessSettings, Up
from hert.preprocessing.signature import signature
from hert.preprocessing.views import render_views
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
    mesh, extents = posed(read_mesh(path), up)
    surface = to_open3d(mesh)
    return {
        "views": render_views(mesh, settings, device),
        "points": sample_points(surface, poisson=settings.look == "authors"),
        "voxels": voxelise(surface),
        "extents": extents.astype(np.float32),
        "signature": signature(mesh),
    }
