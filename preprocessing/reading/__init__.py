"""Mesh file -> cleaned triangles.

The parsers of the plain mesh formats are our own: trimesh, Open3D and Blender each return wrong geometry,
with no error, for some of tests/preprocessing/mesh-cases, and none checks a header's claims against the file
before trusting them. Libraries read CAD formats (Open CASCADE), 3MF (lib3mf) and Draco.
"""

import re
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
from numpy.typing import ArrayLike

from hert.preprocessing.formats import MESH_SUFFIXES, format_of
from hert.preprocessing.formats.contents import GZIP, ZIP, map_file
from hert.preprocessing.formats.unread import unread_kind
from hert.preprocessing.mesh import MachineError, Mesh, MeshError
from hert.preprocessing.reading.cleaning import clean
from hert.preprocessing.reading.polygons import Polygons

# What turns up under a mesh's name, by its first bytes.
IMPOSTORS = {
    rb"version https://git-lfs": "a Git LFS pointer, not a mesh: fetch the file with `git lfs pull`",
    rb"\x00\x05\x16\x07": "a macOS sidecar, not a mesh",
    rb"(?i)\s*<(!doctype html|html)": "a web page, not a mesh: download the file again",
    rb"\x89PNG\r\n": "a PNG picture, not a mesh",
    rb"\xff\xd8\xff": "a JPEG picture, not a mesh",
    rb"GIF8[79]a|RIFF(?s:....)WEBP|II\*\0|MM\0\*": "a picture, not a mesh",
    rb"%PDF-": "a PDF document, not a mesh",
    rb"\xd0\xcf\x11\xe0": "an Office or native CAD file, not a mesh: export it as STEP",
}


def read_mesh(path: Path | str) -> Mesh:
    """The file's surface, cleaned, in its own axes and in the unit that `formats.unit_of` gives.

    Raises MeshError if the file is at fault, and MachineError if the machine is. A file that cannot be
    opened raises an error that is both.
    """
    return read_file(path)[0]


def read_file(path: Path | str) -> tuple[Mesh, Polygons]:
    """What `read_mesh` gives, and the file's faces as they were before cleaning."""
    path = Path(path)
    row = format_of(path.name)
    if row is None:
        kind = unread_kind(path.name)
        cause = f"{kind} files are not read" if kind else "not a known kind of mesh file"
        raise MeshError(f"{cause}: the name must end in {', '.join(MESH_SUFFIXES)}")
    data = map_file(path)
    for start, cause in IMPOSTORS.items():
        if re.match(start, data[:64]):
            raise MeshError(cause)
    if bytes(data[:4]).startswith((GZIP, ZIP)) and not row.may_be_packed:
        raise MeshError("a compressed archive, not a mesh: unpack it first")
    try:
        parse = resolve_name(f"{__name__}.{row.parser}")
        with np.errstate(all="ignore"):  # cleaning refuses the NaN and infinities that matter
            polygons = parse(data, path) if row.named_files else parse(data)
            return clean(polygons), polygons
    except MemoryError as error:
        raise MachineError("not enough memory to read it") from error
    except (ImportError, OSError) as error:
        raise MachineError(f"this machine cannot read it now: {error}") from error


def clean_mesh(vertices: ArrayLike, faces: ArrayLike) -> Mesh:
    """V x 3 positions and F x N vertex indices, checked and cleaned as a file's are. Raises MeshError."""
    return read_arrays(vertices, faces)[0]


def read_arrays(vertices: ArrayLike, faces: ArrayLike) -> tuple[Mesh, Polygons]:
    try:
        points, corners = np.asarray(vertices, np.float64), np.asarray(faces)
    except (TypeError, ValueError) as error:
        raise MeshError(f"vertices and faces must be tables of numbers: {error}") from error
    if points.shape[1:] != (3,) or corners.ndim != 2 or corners.dtype.kind not in "iuf":
        raise MeshError(f"vertices must be V x 3 and faces F x 3, not {points.shape} and {corners.shape}")
    polygons = Polygons(points, corners.ravel(), np.full(len(corners), corners.shape[1]))
    with np.errstate(all="ignore"):
        return clean(polygons), polygons
