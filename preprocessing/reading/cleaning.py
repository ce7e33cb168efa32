"""A file's polygons -> a checked mesh that lists each piece of surface once."""

import numpy as np
from numba import njit

from hert.preprocessing.formats import limits
from hert.preprocessing.mesh import Mesh, MeshError
from hert.preprocessing.reading.polygons import Polygons, triangulate
from hert.preprocessing.vectors import cross, dot, edge

_FLAT_SINE = 1e-12  # a triangle whose corner has a smaller sine is a line, but for rounding


def clean(polygons: Polygons, *, two_sided: bool = False) -> Mesh:
    """Merge equal vertices, cut polygons, and drop faces without area, repeated faces and unused vertices.

    Vertices are numbered as the faces first use them, so the same triangles give the same arrays in
    every format. With `two_sided`, a face that is wound the other way is no repeat: solids touch there.
    """
    sizes = polygons.sizes
    if len(polygons.corners) == 0:
        raise MeshError("points or lines only, no faces" if len(polygons.vertices) else "no faces")
    limits.check_limit(polygons.triangle_count, limits.FACES, "triangles")
    limits.check_limit(len(polygons.vertices), limits.VERTICES, "vertices")
    vertices = np.add(polygons.vertices, 0.0, dtype=np.float64, order="C")  # -0.0 becomes 0.0
    corners = checked_indices(polygons.corners, len(vertices))
    _check_coordinates(vertices, corners)
    corners = welded(vertices, corners)
    faces = (
        corners.reshape(-1, 3)
        if sizes is None or (sizes == 3).all()
        else triangulate(vertices, corners, sizes)
    )
    vertices, faces = _keep_surface(vertices, faces, _first_equal_rows(_sorted_corners(faces, two_sided)))
    if len(faces) == 0:
        raise MeshError("no face has any area")
    return Mesh(vertices, faces)


def welded(vertices: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """Each corner as the first of the vertices at exactly its place."""
    return _first_equal_rows(vertices.view(np.uint64)).take(corners)


def checked_indices(indices: np.ndarray, vertex_count: int) -> np.ndarray:
    """As int32. The compiled loops check no bounds, so every index must be checked here first."""
    if indices.size and not 0 <= indices.min() <= indices.max() < vertex_count:
        raise MeshError(f"a face uses a vertex that is not among the {vertex_count:,} listed")
    whole = indices.astype(np.int32)
    if indices.dtype.kind == "f" and (whole != indices).any():
        raise MeshError("a face's vertex index is not a whole number")
    return whole


def _check_coordinates(vertices: np.ndarray, corners: np.ndarray) -> None:
    if -limits.COORDINATE <= vertices.min() <= vertices.max() <= limits.COORDINATE:
        return
    largest = np.abs(vertices).max(axis=1)[corners].max()
    if not np.isfinite(largest):
        raise MeshError("a used vertex has a coordinate that is NaN, infinite or not a number")
    if largest > limits.COORDINATE:
        raise MeshError(f"a coordinate of {largest:.3g}, over the limit of {limits.COORDINATE:g}")


@njit(cache=True)
def _first_equal_rows(rows: np.ndarray) -> np.ndarray:
    """For each row of three uint64, the first row equal to it. A hash table is faster than np.unique."""
    bits = int(np.log2(1.5 * len(rows) + 1)) + 1
    table = np.full(1 << bits, -1, np.int32)
    first = np.empty(len(rows), np.int32)
    for i in range(len(rows)):  # hashed first, so that the CPU can run several look-ups below at once
        code = np.uint64(0)
        for column in range(3):
            code ^= rows[i, column]
            code = (code ^ (code >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        first[i] = code >> np.uint64(64 - bits)
    for i in range(len(rows)):
        slot = np.int64(first[i])
        while True:
            if table[slot] < 0:
                table[slot] = i
            j = table[slot]
            if rows[j, 0] == rows[i, 0] and rows[j, 1] == rows[i, 1] and rows[j, 2] == rows[i, 2]:
                break
            slot = (slot + 1) & (len(table) - 1)
        first[i] = j
    return first


@njit(cache=True)
def _sorted_corners(faces: np.ndarray, two_sided: bool) -> np.ndarray:
    rows = np.empty((len(faces), 3), np.uint64)
    for i in range(len(faces)):
        a, b, c = faces[i, 0], faces[i, 1], faces[i, 2]
        low, high = min(a, b, c), max(a, b, c)
        if two_sided and (a < b) + (b < c) + (c < a) == 1:  # the numbers fall as the face is wound
            low, high = high, low
        rows[i, 0], rows[i, 1], rows[i, 2] = low, a + b + c - low - high, high
    return rows


@njit(cache=True)
def _keep_surface(vertices: np.ndarray, faces: np.ndarray, first_equal: np.ndarray) -> tuple[np.ndarray, ...]:
    kept_vertices, kept_faces = np.empty_like(vertices), np.empty(faces.shape, np.int32)
    renumbered = np.full(len(vertices), -1, np.int32)
    vertex_count = face_count = 0
    for i in range(len(faces)):
        u, v = edge(vertices, faces[i, 0], faces[i, 1]), edge(vertices, faces[i, 0], faces[i, 2])
        normal = cross(u, v)
        if first_equal[i] != i or dot(normal, normal) <= _FLAT_SINE**2 * dot(u, u) * dot(v, v):
            continue
        for corner in range(3):
            vertex = faces[i, corner]
            if renumbered[vertex] < 0:
                renumbered[vertex] = vertex_count
                for axis in range(3):
                    kept_vertices[vertex_count, axis] = vertices[vertex, axis]
                vertex_count += 1
            kept_faces[face_count, corner] = renumbered[vertex]
        face_count += 1
    return kept_vertices[:vertex_count], kept_faces[:face_count]
