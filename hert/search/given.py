"""A mesh as a caller gives it: a file, or arrays in memory."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from hert.errors import HertError
from hert.search.encoding.describing import FileOrArrays
from hert.search.settings import MILLIMETRES

IN_MEMORY = "the mesh"  # the name of a query that is not a file
# A file; a pair of vertices and faces; or a mesh of trimesh, Open3D or the like, or a trimesh scene.
MeshLike = str | os.PathLike | Any


class Refused(HertError):
    """A query's mesh cannot be used."""

    def __init__(self, name: str, cause: str, of_machine: bool = False) -> None:
        super().__init__(f"{name}: {cause}")
        self.cause, self.of_machine = cause, of_machine


def require_unit(unit: object) -> None:
    if unit not in MILLIMETRES:
        raise HertError(f"unit is '{unit}', and must be one of {', '.join(MILLIMETRES)}")


def named(mesh: MeshLike) -> tuple[str, FileOrArrays]:
    """What to call it in messages, and its file or its vertices and faces."""
    if not isinstance(mesh, str | os.PathLike):
        return IN_MEMORY, _arrays_of(mesh)
    if Path(mesh).is_dir():
        raise Refused(os.fspath(mesh), "a folder, not a mesh file")
    return os.fspath(mesh), Path(mesh)


def _arrays_of(mesh: Any) -> tuple[np.ndarray, np.ndarray]:
    """The vertices and faces of a mesh in memory. The worker checks them as it checks a file's."""
    if hasattr(mesh, "to_mesh"):  # a trimesh scene
        mesh = mesh.to_mesh()
    if hasattr(mesh, "vertices"):  # Open3D calls the faces triangles
        mesh = mesh.vertices, mesh.faces if hasattr(mesh, "faces") else getattr(mesh, "triangles", None)
    if isinstance(mesh, tuple | list) and len(mesh) == 2:
        with suppress(TypeError, ValueError):
            return np.array(mesh[0], float), np.array(mesh[1], float)
    raise Refused(
        IN_MEMORY, "give a file's path, a mesh with vertices and faces, or those two arrays as a pair"
    )
