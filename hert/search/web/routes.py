"""The routes that find parts and show them."""

import base64
from dataclasses import asdict, dataclass
from typing import Any

from fastapi import APIRouter, Request, Response

from hert.preprocessing.formats import MESH_SUFFIXES
from hert.search.index import Index
from hert.search.parts import Hit, Limits, Part, Query
from hert.search.pictures import png
from hert.search.web.desk import Desk, TheDesk, indexed
from hert.search.web.parameters import Count, Position, Reference, SearchLimits, TheFile, ThePart

router = APIRouter()


@dataclass(frozen=True)
class Listing:
    total: int
    parts: list[Part]


@dataclass(frozen=True)
class Described:
    query: str
    size: tuple[float, ...] | None
    thumbnail: str  # a data URI
    part: Part | None
    token: str | None


@dataclass(frozen=True)
class Found(Described):
    results: list[Hit]


def describe(index: Index, part: Reference, query: Query) -> Described:
    thumbnail = f"data:image/png;base64,{base64.b64encode(png(query.thumbnail)).decode()}"
    facts = None if part.path is None else index.part(part.path)
    return Described(query.name, query.size, thumbnail, facts, part.token)


def _search(desk: Desk, index: Index, part: Reference, k: int, limits: Limits) -> Found:
    query = desk.query(index, part)
    return Found(**vars(describe(index, part, query)), results=index.search(query, k, **asdict(limits)))


@router.get("/index")
async def about(desk: TheDesk) -> dict[str, Any]:
    """What the index holds, and what may be uploaded."""
    index = desk.index
    return {
        "parts": len(index),
        "classes": index.classes,
        "unit": index.settings.unit,
        "formats": MESH_SUFFIXES,
        "upload_bytes": desk.uploads.most_bytes,
    }


@router.get("/parts")
def parts(desk: TheDesk, text: str = "", offset: Position = 0, limit: Count = 60) -> Listing:
    """The parts whose path holds `text`, in any case."""
    index, text = desk.index, text.casefold()
    paths = [path for path in index.paths if text in path.casefold()]
    return Listing(len(paths), [index.part(path) for path in paths[offset : offset + limit]])


@router.get("/query")
async def query(desk: TheDesk, part: ThePart) -> Described:
    """What is known of a part."""
    index = desk.index
    return await desk.do("looking up", lambda: describe(index, part, desk.query(index, part)))


@router.post("/query")
async def upload(desk: TheDesk, request: Request, file: TheFile) -> Described:
    """Remembers the mesh file that is the request's body, under a token."""
    index, part = await desk.take(request, file)
    return await desk.do("looking up", lambda: describe(index, part, desk.query(index, part)))


@router.get("/similar")
async def similar(desk: TheDesk, part: ThePart, limits: SearchLimits, k: Count = 10) -> Found:
    """The other parts nearest to a part."""
    return await desk.do("searching", lambda: _search(desk, desk.index, part, k, limits))


@router.post("/search")
async def search(
    desk: TheDesk, request: Request, file: TheFile, limits: SearchLimits, k: Count = 10
) -> Found:
    """The parts nearest to the mesh file that is the request's body."""
    index, part = await desk.take(request, file)
    return await desk.do("searching", lambda: _search(desk, index, part, k, limits))


@router.get("/thumbnail", response_class=Response)
async def thumbnail(desk: TheDesk, part: ThePart) -> Response:
    """A part's picture, as PNG."""
    picture = await desk.do("looking up", lambda: png(desk.query(desk.index, part).thumbnail))
    return Response(picture, media_type="image/png")


@router.get("/triangles", response_class=Response)
async def triangles(desk: TheDesk, path: str) -> Response:
    """A part's surface: nine little-endian float32 a triangle, Z up, with a longest side of 1."""
    corners = await desk.do("drawing", lambda: desk.index.triangles(indexed(desk.index, path)))
    return Response(corners.astype("<f4").tobytes(), media_type="application/octet-stream")
