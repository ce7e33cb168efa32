"""Mesh file -> cleaned triangles.

The parsers are our own: trimesh, Open3D and Blender each return wrong geometry, with no error, for some
of tests/preprocessing/mesh-cases, and none checks a header's claims against the file before trusting them.
Libraries do the decoding (Draco), the polygon cutting (earcut) and the CAD tessellation (Open CASCADE).
"""

import mmap
import re
import stat
from pathlib import Path

import numpy as np

from hert.preprocessing.mesh import Mesh, MeshError
from hert.preprocessing.reading import limits
from hert.preprocessing.reading.cleaning import clean
from hert.preprocessing.reading.glb import parse_glb
from hert.preprocessing.reading.obj import parse_obj
from hert.preprocessing.reading.off import parse_off
from hert.preprocessing.reading.ply import parse_ply
from hert.preprocessing.reading.step import parse_step
from hert.preprocessing.reading.stl import parse_stl

PARSERS = {
    ".glb": parse_glb,
    ".obj": parse_obj,
    ".off": parse_off,
    ".ply": parse_ply,
    ".step": parse_step,
    ".stl": parse_stl,
    ".stp": parse_step,
}
# What turns up under a mesh's name, by its first bytes.
IMPOSTORS = {
    rb"version https://git-lfs": "a Git LFS pointer, not a mesh: fetch the file with `git lfs pull`",
    rb"\x00\x05\x16\x07": "a macOS sidecar, not a mesh",
    rb"PK\x03\x04|\x1f\x8b\x08": "a compressed archive, not a mesh: unpack it first",
    rb"(?i)\s*<(!doctype html|html)": "a web page, not a mesh: download the file again",
}


def read_mesh(path: Path) -> Mesh:
    """The file's surface, cleaned, in its own units and axes (STEP: millimetres). Reads no other file."""
    parse = PARSERS.get(path.suffix.lower())
    if parse is None:
        raise MeshError(f"not a known kind of mesh file: the name must end in {', '.join(PARSERS)}")
    data = _map_file(path)
    for start, cause in IMPOSTORS.items():
        if re.match(start, data[:64]):
            raise MeshError(cause)
    try:
        with np.errstate(all="ignore"):  # cleaning refuses the NaN and infinities that matter
            return clean(parse(data))
    except MemoryError as error:
        raise MeshError("not enough memory to read it") from error


def _map_file(path: Path) -> memoryview:
    """Mapped rather than read, so that the textures in a GLB stay on disk."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise MeshError("not a regular file")
        if status.st_size == 0:
            raise MeshError("empty file")
        limits.check_limit(status.st_size, limits.FILE_BYTES, "bytes")
        with path.open("rb") as file:
            return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    except OSError as error:
        raise MeshError(f"cannot be opened: {error.strerror}") from error
