"""Reading meshes beside trimesh, and finding twins beside a comparison of all pairs."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import trimesh
from PIL import Image

from benchmarks.measure import Row, seconds
from hert.datasets.twins import TWIN_DISTANCE, find_twins
from hert.preprocessing.mesh import Mesh
from hert.preprocessing.reading import read_mesh
from hert.preprocessing.signature import signature

FORMATS = {"OFF": "off", "STL": "stl", "text STL": "stl_ascii", "OBJ": "obj", "PLY": "ply", "GLB": "glb"}
TEXTURE_SIDE = 2048


def rows() -> Iterator[Row]:
    for mesh in trimesh.creation.box(), _bumpy_torus(50), _bumpy_torus(250):
        yield from _reading_rows(mesh)
    yield from _twin_rows(20_000)


def long_rows() -> Iterator[Row]:
    yield from _reading_rows(_bumpy_torus(1000))
    yield from _twin_rows(100_000)


def _bumpy_torus(side: int) -> trimesh.Trimesh:
    """With 2 x side^2 faces."""
    mesh = trimesh.creation.torus(30, 10, side, side)
    mesh.vertices += np.random.default_rng(0).normal(0, 1 / side, mesh.vertices.shape)
    return mesh


def _reading_rows(mesh: trimesh.Trimesh) -> Iterator[Row]:
    repeats = int(np.clip(200_000 // len(mesh.faces), 1, 20))
    for name, file_type in FORMATS.items():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"part.{file_type[:3]}")
            (_textured(mesh) if name == "GLB" else mesh).export(path, file_type)
            size = f"{len(mesh.faces):,} faces, {path.stat().st_size / 1e6:.1f} MB"
            ours = seconds(partial(read_mesh, path), repeats + 1)
            loading = seconds(partial(_load, path), repeats)
            cleaned = seconds(partial(_load_and_clean, path), repeats)
            note = f"trimesh with the same cleaning; {loading / ours:.1f}x against its loading alone"
            yield Row(f"read {name}", size, ours, cleaned, note)
    yield Row(
        "signature",
        f"{len(mesh.faces):,} faces",
        seconds(partial(signature, Mesh(mesh.vertices, mesh.faces))),
    )


def _textured(mesh: trimesh.Trimesh) -> trimesh.Trimesh:
    random = np.random.default_rng(0)
    image = Image.fromarray(random.integers(0, 256, (TEXTURE_SIDE, TEXTURE_SIDE, 3), np.uint8))
    visual = trimesh.visual.TextureVisuals(random.random((len(mesh.vertices), 2)), image=image)
    return trimesh.Trimesh(mesh.vertices, mesh.faces, visual=visual, process=False)


def _load(path: Path) -> trimesh.Trimesh:
    return trimesh.load_mesh(path, process=False, skip_materials=True)


def _load_and_clean(path: Path) -> trimesh.Trimesh:
    mesh = _load(path)
    mesh.merge_vertices(merge_tex=True, merge_norm=True)
    mesh.update_faces(mesh.unique_faces() & mesh.nondegenerate_faces())
    mesh.remove_unreferenced_vertices()
    return mesh


def _twin_rows(count: int) -> Iterator[Row]:
    """Blends of the signatures of boxes: a harder case than real parts, which lie farther apart."""
    random = np.random.default_rng(0)
    boxes = (trimesh.creation.box(random.uniform(0.05, 1, 3)) for _ in range(100))
    real = np.array([signature(Mesh(box.vertices, box.faces)) for box in boxes])
    signatures = random.dirichlet(np.full(len(real), 0.03), count).astype(np.float32) @ real
    ours, baseline = (seconds(partial(find, signatures), 1) for find in (find_twins, _all_close_pairs))
    yield Row(
        "find twins", f"{count:,} signatures", ours, baseline, "all pairs by matrix products, in blocks"
    )


def _all_close_pairs(signatures: np.ndarray) -> list[np.ndarray]:
    squares = np.square(signatures).sum(axis=1)
    pairs = []
    for start in range(0, len(signatures), 500):
        block = slice(start, start + 500)
        distances = squares[block, None] + squares[start:] - 2 * signatures[block] @ signatures[start:].T
        pairs.append(np.argwhere(distances <= TWIN_DISTANCE**2) + start)
    return pairs
