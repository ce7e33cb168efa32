"""A part's triangles for the page's viewer. Runs in a worker."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hert.preprocessing.mesh import Mesh, MeshError
from hert.search.spec import EmbeddingSpec
from hert.storage.digests import Digests

MOST_TRIANGLES = 300_000
CELLS = (512, 256, 128, 64, 32, 16)  # along the longest side, tried in turn on a mesh with more


def read_triangles(task: tuple[Path, Sequence[EmbeddingSpec], str]) -> np.ndarray:
    """Only of the very content that was indexed under this key, whatever the path leads to now."""
    from hert.preprocessing.isolation import isolate
    from hert.preprocessing.pose import normalise
    from hert.preprocessing.reading import read_mesh

    path, specs, key = task
    with tempfile.TemporaryDirectory() as folder:
        digests = Digests(Path(folder, "hashes.json"))
        contents = {path.name: digests.of_mesh(path) or ""}
        spec = next(
            (each for each in specs if key in each.row_keys(each.shape_keys(contents)).values()), None
        )
        mesh = read_mesh(path) if spec else None
        if not spec or not mesh or digests.of_mesh(path) != contents[path.name]:  # it may change meanwhile
            raise MeshError("its file has changed since it was indexed")
    mesh = simplified(normalise(isolate(mesh) if spec.isolation_version else mesh, spec.settings.up))
    return mesh.vertices.astype(np.float32)[mesh.faces]


def simplified(mesh: Mesh) -> Mesh:
    for cells in CELLS:
        if len(mesh.faces) > MOST_TRIANGLES:
            from hert.preprocessing.points import to_open3d

            merged = to_open3d(mesh).simplify_vertex_clustering(1 / cells)
            mesh = Mesh(np.array(merged.vertices), np.array(merged.triangles))
    return mesh
