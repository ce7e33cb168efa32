"""A mesh as few bytes, about 4 a triangle, and back. Indexes store these bytes, so the layout must stay.

After the header comes one zlib stream of differences between neighbouring rows: first those of the vertices,
which are rounded to a grid, then those of the faces. Draco saves a further third, but renumbers the faces,
takes twice as long, and would tie every stored index to that library.
"""

import struct
import zlib

import numpy as np

from hert.preprocessing.mesh import Mesh

_HEADER = struct.Struct("<4dI")  # the grid's origin and step, and the number of vertices
_STEPS = 2**22  # along the longest side


def pack(mesh: Mesh) -> bytes:
    """Faces are kept exactly, and each coordinate to within 1.2e-7 of the longest side."""
    origin, step = mesh.vertices.min(axis=0), mesh.extents.max() / _STEPS
    rows = np.concatenate([np.rint((mesh.vertices - origin) / step), mesh.faces]).astype(np.int32)
    differences = np.diff(rows, axis=0, prepend=np.int32(0)).T.ravel()
    # With the sign in the lowest bit the high bytes are mostly 0, so each of the four is stored as a run.
    unsigned = ((differences << 1) ^ (differences >> 31)).astype("<u4")
    runs = unsigned.view(np.uint8).reshape(-1, 4).T
    return _HEADER.pack(*origin, step, len(mesh.vertices)) + zlib.compress(runs.tobytes(), 4)


def unpack(packed: bytes) -> Mesh:
    """Vertices that were less than a step apart may now coincide, so a face may have no area."""
    *origin, step, count = _HEADER.unpack_from(packed)
    runs = np.frombuffer(zlib.decompress(packed[_HEADER.size :]), np.uint8).reshape(4, -1)
    unsigned = np.stack(list(runs), axis=1).view("<i4").reshape(3, -1)
    differences = (unsigned >> 1) ^ -(unsigned & 1)
    rows = np.ascontiguousarray(differences.cumsum(axis=1, dtype=np.int32).T)
    return Mesh(rows[:count] * step + origin, rows[count:])
