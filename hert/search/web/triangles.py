"""Surfaces in the binary forms that a 3D view takes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from fastapi import Response

from hert.preprocessing.mesh import Mesh
from hert.preprocessing.settings import Up

MOST_TRIANGLES = 300_000
FINEST_GRID = 2048  # cells along the longest side


@dataclass(frozen=True)
class Drawing:
    content: bytes
    headers: dict[str, str]

    def response(self) -> Response:
        return Response(self.content, headers=self.headers, media_type="application/octet-stream")


def drawing_of(mesh: Mesh, up: Up) -> Drawing:
    """Nine float32 a triangle."""
    (corners,), _, headers = _framed([(mesh, np.zeros(len(mesh.faces), np.uint8))], up)
    return Drawing(corners.tobytes(), headers)


def marked_drawing(surfaces: Sequence[tuple[Mesh, np.ndarray]], up: Up) -> Drawing:
    """The number of each surface's triangles, then all their corners, then all their marks."""
    corners, marks, headers = _framed(surfaces, up)
    counts = np.array(list(map(len, corners)), "<u4")
    return Drawing(b"".join(array.tobytes() for array in (counts, *corners, *marks)), headers)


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
        cells = max(int(cells * np.clip((MOST_TRIANGLES / len(kept)) ** 0.5, 0.5, 0.8)), 1)
    return mesh, marks


def _framed(
    surfaces: Sequence[tuple[Mesh, np.ndarray]], up: Up
) -> tuple[list[np.ndarray], Sequence[np.ndarray], dict[str, str]]:
    """Turned as the first one's thumbnail is, and together centred, with a longest side of 1."""
    from hert.preprocessing.pose import pose

    meshes, marks = zip(*(simplified(*surface) for surface in surfaces), strict=True)
    rotation = pose(surfaces[0][0], up).rotation
    turned = [mesh.vertices[mesh.faces] @ rotation.T for mesh in meshes]
    coordinates = np.concatenate(turned).reshape(-1, 3).T.copy()
    low, high = coordinates.min(1), coordinates.max(1)
    centre, side = (low + high) / 2, (high - low).max()
    frame = np.r_[np.c_[rotation, -centre].ravel() / side, 0, 0, 0, 1]
    headers = {"Hert-Millimetres": str(side), "Hert-Frame": " ".join(map(str, frame))}
    headers["Hert-Triangles"] = " ".join(str(len(mesh.faces)) for mesh, _ in surfaces)
    return [((corners - centre) / side).astype("<f4") for corners in turned], marks, headers
