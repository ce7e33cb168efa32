"""What differs between two parts."""

from functools import partial
from typing import Any

import numpy as np
from fastapi import APIRouter, Request, Response

from hert.preprocessing.mesh import Mesh
from hert.preprocessing.settings import Up
from hert.search.index import Index
from hert.search.parts import Query
from hert.search.web.desk import Desk, TheDesk
from hert.search.web.errors import in_worker
from hert.search.web.parameters import Amount, OtherPart, Reference, TheFile, ThePart
from hert.search.web.triangles import Drawing, marked_drawing

MOST_IN_SERVER = 100_000  # triangles of a pair. More would take long enough to repay the start of a worker
Compared = tuple[dict[str, Any], Drawing]

router = APIRouter()


@router.get("/compare")
async def compare(desk: TheDesk, part: ThePart, other: OtherPart, tolerance: Amount = None) -> dict[str, Any]:
    """How the other part differs from the first."""
    facts, _ = await _compared(desk, part, other, tolerance)
    return facts


@router.post("/compare")
async def compare_upload(
    desk: TheDesk, request: Request, file: TheFile, other: OtherPart, tolerance: Amount = None
) -> dict[str, Any]:
    """How the other part differs from the mesh file that is the request's body."""
    part = await desk.take(request, file)
    return await compare(desk, part, other, tolerance) | {"token": part.token}


@router.get("/compare/triangles", response_class=Response)
async def marked_triangles(
    desk: TheDesk, part: ThePart, other: OtherPart, tolerance: Amount = None
) -> Response:
    """Both surfaces, laid onto each other, with a mark for each triangle."""
    _, drawing = await _compared(desk, part, other, tolerance)
    return drawing.response()


async def _compared(desk: Desk, part: Reference, other: Reference, tolerance: float | None) -> Compared:
    """Remembered, since a page asks for the facts and then for the triangles."""

    def look_or_compare(index: Index) -> Compared:
        a, b = desk.query(index, part), desk.query(index, other)
        key = "compare", tolerance, a.key, a.size, b.key, b.size
        return desk.results.recall_or_make(key, lambda: run(index, a, b))

    def run(index: Index, *queries: Query) -> Compared:
        a, b = map(index.surface, queries)
        work = partial(_compare, a, b, tolerance, index.settings.up)
        return work() if len(a.faces) + len(b.faces) <= MOST_IN_SERVER else in_worker(desk.comparers, work)

    return await desk.do("comparing", look_or_compare)


def _compare(a: Mesh, b: Mesh, tolerance: float | None, up: Up) -> Compared:
    from hert import matching

    comparison = matching.compare(a, b, tolerance)
    surfaces = [(_mesh_of(surface.triangles), surface.marks) for surface in comparison.surfaces]
    return comparison.as_json(), marked_drawing(surfaces, up)


def _mesh_of(triangles: np.ndarray) -> Mesh:
    return Mesh(triangles.reshape(-1, 3).astype(float), np.arange(3 * len(triangles)).reshape(-1, 3))
