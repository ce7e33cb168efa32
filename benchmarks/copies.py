"""Does a changed copy of a mesh find its original first?

    python -m benchmarks.copies FOLDER_OR_INDEX [--tries 200] [--seed 0]

Each copy is turned at random, scaled by 0.01 to 100, moved, given other triangles in another order, and saved
in another format. Only the original itself counts as right, even where the index holds a twin of it.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import open3d as o3d
import trimesh
from scipy.spatial.transform import Rotation

import hert
from hert.preprocessing.mesh import Mesh
from hert.preprocessing.points import to_open3d
from hert.preprocessing.reading import read_mesh
from hert.search.store.database import DATABASE, VERSION_1_FILE

FORMATS = (".stl", ".obj", ".ply", ".glb", ".off")


def split(mesh: Mesh, random: np.random.Generator) -> Mesh:
    """The same surface: each triangle becomes four, and half of those three, around a random inner point."""
    vertices, faces = trimesh.remesh.subdivide(mesh.vertices, mesh.faces)
    chosen = random.random(len(faces)) < 0.5
    inner = np.einsum("fc,fcx->fx", random.dirichlet([3, 3, 3], chosen.sum()), vertices[faces[chosen]])
    a, b, c = faces[chosen].T
    new = len(vertices) + np.arange(len(inner))
    fans = [np.stack(corners, 1) for corners in ((a, b, new), (b, c, new), (c, a, new))]
    return Mesh(np.concatenate([vertices, inner]), np.concatenate([faces[~chosen], *fans]))


def decimated(mesh: Mesh, random: np.random.Generator) -> Mesh:
    """Nearly the same surface: split, then collapsed to four fifths of the triangles that it had at first."""
    fewer = to_open3d(split(mesh, random)).simplify_quadric_decimation(max(len(mesh.faces) * 4 // 5, 12))
    return Mesh(np.array(fewer.vertices), np.array(fewer.triangles))


def save_copy(mesh: Mesh, path: Path, random: np.random.Generator) -> Path:
    vertices = mesh.vertices + random.normal(size=3) * mesh.extents.max()
    vertices = Rotation.random(random_state=random).apply(vertices) * 10 ** random.uniform(-2, 2)
    trimesh.Trimesh(vertices, random.permutation(mesh.faces), process=False).export(path)
    return path


def report(index: hert.Index, scratch: Path, tries: int, seed: int) -> None:
    for retriangulate in (split, decimated):
        random = np.random.default_rng(seed)
        first = as_copy = by_embedding = 0
        for path in random.choice(index.paths, tries, replace=tries > len(index)):
            suffix = random.choice([suffix for suffix in FORMATS if not path.lower().endswith(suffix)])
            mesh = retriangulate(read_mesh(index.meshes / path), random)
            query = index.query(save_copy(mesh, scratch / f"copy{suffix}", random))
            hit = index.search(query, k=1)[0]
            first += hit.path == path
            as_copy += hit.path == path and hit.copy
            by_embedding += index.paths[np.argmax(index.embeddings @ index.embed(query))] == path
            if hit.path != path:
                print(f"  {path} found {hit.path}{', a twin' if hit.copy else ''}", flush=True)
        print(
            f"{retriangulate.__name__}: {first} of {tries} first among {len(index)} parts, {as_copy} of them "
            f"marked as a copy; {by_embedding} first by the embedding alone",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.copies", description=__doc__.splitlines()[0])
    parser.add_argument("source", type=Path, help="a folder of meshes, or its index")
    parser.add_argument("--tries", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    o3d.utility.set_verbosity_level(o3d.utility.VerbosityLevel.Error)
    with tempfile.TemporaryDirectory() as name:
        source, scratch = arguments.source, Path(name)
        indexed = (source / DATABASE).exists() or (source / VERSION_1_FILE).exists()
        with hert.open_index(source) if indexed else hert.build_index(source, scratch / "index") as index:
            report(index, scratch, arguments.tries, arguments.seed)


if __name__ == "__main__":
    main()
