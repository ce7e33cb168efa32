"""A part's triangles for the page's viewer. Runs in a worker."""

from pathlib import Path

import numpy as np

from hert.preprocessing.mesh import Mesh, MeshError
from hert.search.recipe import Recipe
from hert.storage.digests import file_hash

MOST_TRIANGLES = 300_000
CELLS = (512, 256, 128, 64, 32, 16)  # along the longest side, tried in turn on a mesh with more


def read_triangles(task: tuple[Path, Recipe, str]) -> np.ndarray:
    """Only of the very file that was indexed under this key, whatever its path leads to now."""
    from hert.preprocessing.pose import normalise
    from hert.preprocessing.reading import read_mesh

    path, recipe, key = task
    if key not in recipe.keys({path.name: recipe.shaper.key(path.name, file_hash(path))}).values():
        raise MeshError("its file has changed since it was indexed")
    mesh = simplified(normalise(read_mesh(path), recipe.settings.up))
    return mesh.vertices.astype(np.float32)[mesh.faces]


def simplified(mesh: Mesh) -> Mesh:
    from hert.preprocessing.points import to_open3d

    for cells in CELLS:
        if len(mesh.faces) > MOST_TRIANGLES:
            merged = to_open3d(mesh).simplify_vertex_clustering(1 / cells)
            mesh = Mesh(np.array(merged.vertices), np.array(merged.triangles))
    return mesh
