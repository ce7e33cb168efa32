"""Surfaces in the binary forms that a 3D view takes."""

from collections.abc import Sequence

import numpy as np

from hert.preprocessing.mesh import Mesh

MOST_TRIANGLES = 300_000
FINEST_GRID = 2048  # cells along the longest side


def corners(mesh: Mesh) -> bytes:
    """Nine float32 a triangle."""
    return _corners(simplified(mesh, np.zeros(len(mesh.faces), np.uint8))[0])


def marked_corners(surfaces: Sequence[tuple[Mesh, np.ndarray]]) -> bytes:
    """The number of each surface's triangles, then all their corners, then all their marks."""
    meshes, marks = zip(*(simplified(*surface) for surface in surfaces), strict=True)
    counts = np.array([len(mesh.faces) for mesh in meshes], "<u4")
    return b"".join([counts.tobytes(), *map(_corners, meshes), np.concatenate(marks).astype("u1").tobytes()])


def simplified(mesh: Mesh, marks: np.ndarray) -> tuple[Mesh, np.ndarray]:
    """Merges the vertices in each cell of an ever coarser grid. `marks` has a number for each triangle."""
    cells = FINEST_GRID
    # A small difference would vanish in a cell, so marked triangles stay as they are, unless they abound.
    spared = (marks > 0) & (np.count_nonzero(marks) <= MOST_TRIANGLES // 2)
    while len(mesh.faces) > MOST_TRIANGLES:
        places = ((mesh.vertices - mesh.vertices.min(0)) * (cells / mesh.extents.max())).astype(int)
        _, merged, counts = np.unique(
            np.ravel_multi_index(places.T, [cells + 1] * 3), return_inverse=True, return_counts=True
        )
        means = np.column_stack([np.bincount(merged, axis) / counts for axis in mesh.vertices.T])
        faces = merged[mesh.faces]
        kept = np.flatnonzero((faces != np.roll(faces, 1, axis=1)).all(1) & ~spared)
        if len(kept) <= 2 * MOST_TRIANGLES or cells <= 64:  # sorting millions of them would be in vain
            kept = kept[np.unique(np.sort(faces[kept], axis=1), axis=0, return_index=True)[1]]
        if len(kept) + spared.sum() <= MOST_TRIANGLES:
            faces = np.vstack([faces[kept], len(means) + mesh.faces[spared]])
            return Mesh(np.vstack([means, mesh.vertices]), faces), np.r_[marks[kept], marks[spared]]
        # On a surface, the number of triangles goes with the square of the number of cells.
        cells = max(int(cells * np.clip((MOST_TRIANGLES / len(kept)) ** 0.5, 0.25, 0.8)), 1)
    return mesh, marks


def _corners(mesh: Mesh) -> bytes:
    return mesh.vertices.astype("<f4")[mesh.faces].tobytes()
