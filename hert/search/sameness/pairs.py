"""Comparing two files, or meshes in memory, without an index."""

import atexit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hert.preprocessing.mesh import Mesh, MeshError
from hert.running.workers import Failure, Workers
from hert.search.given import IN_MEMORY, MeshLike, Refused, named, require_unit
from hert.search.settings import Unit, millimetres

if TYPE_CHECKING:
    from hert.matching import Comparison


def compare(a: MeshLike, b: MeshLike, tolerance: float | None = None, *, unit: Unit = "mm") -> "Comparison":
    """How `b` differs from `a`, in any pose and format. Each file is taken whole.

    `tolerance` is in millimetres; by default it follows each mesh's tessellation. `unit` is that of meshes
    in memory and of files whose format states none.
    """
    require_unit(unit)
    with ThreadPoolExecutor(1) as pool:  # Numba starts here while it starts in the worker
        loaded = pool.submit(_loaded)
        meshes = _in_millimetres(a, unit), _in_millimetres(b, unit)
    return loaded.result()(*meshes, tolerance)


@cache
def _loaded() -> Callable[[Mesh, Mesh, float | None], "Comparison"]:
    from hert.matching import compare as compare_meshes

    compare_meshes(triangle := Mesh(np.eye(3), np.array([[0, 1, 2]])), triangle)
    return compare_meshes


def _in_millimetres(one: MeshLike, unit: Unit) -> Mesh:
    name, given = named(one)
    mesh = _workers().call(_read, given.absolute()) if isinstance(given, Path) else _cleaned(*given)
    if isinstance(mesh, Failure):
        raise Refused(name, mesh.cause, mesh.of_machine)
    return Mesh(mesh.vertices * millimetres(name, unit), mesh.faces)


def _cleaned(vertices: np.ndarray, faces: np.ndarray) -> Mesh:
    from hert.preprocessing.reading import clean_mesh

    try:
        return clean_mesh(vertices, faces)
    except MeshError as error:
        raise Refused(IN_MEMORY, str(error)) from error


@cache
def _workers() -> Workers:
    """A file may crash or hang its reader. The worker is kept, since starting one is slow."""
    atexit.register((workers := Workers(1)).close)
    return workers


def _read(path: Path) -> Mesh:
    from hert.preprocessing.reading import read_mesh

    return read_mesh(path)
