"""What the index holds, and each part's facts, picture, surface and file."""

import base64
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from math import isnan
from pathlib import PurePosixPath
from typing import Any, BinaryIO
from urllib.parse import quote

import numpy as np
from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse
from starlette.exceptions import HTTPException

from hert.errors import HertError
from hert.preprocessing.formats import MESH_SUFFIXES
from hert.search.finding.words import has_words
from hert.search.index import Index
from hert.search.parts import Part, Query
from hert.search.showing.pictures import png
from hert.search.web.desk import Desk, TheDesk, require_indexed
from hert.search.web.guard import LOOPBACK
from hert.search.web.parameters import Count, FixedLimits, Position, Reference, TheFile, ThePart
from hert.search.web.triangles import drawing_of

router = APIRouter()


@dataclass(frozen=True)
class Listing:
    total: int
    parts: list[Part]
    notes: list[str]


@dataclass(frozen=True)
class Described:
    query: str
    size: tuple[float, ...] | None
    volume: float | None
    area: float | None
    thumbnail: str | None  # a data URI
    part: Part | None
    token: str | None


@dataclass(frozen=True)
class WithBodies(Described):
    bodies: list[Part]


def describe(index: Index, query: Query, token: str | None) -> dict[str, Any]:
    """The fields of `Described`."""
    volume, area = (None if isnan(each) else float(each) for each in (query.shape.volume, query.shape.area))
    facts = None if query.row is None else index.store.part(query.row)
    picture = None if query.shape.thumbnail is None else _data_uri(query.thumbnail)
    return vars(Described(query.name, query.size, volume, area, picture, facts, token))


def _data_uri(picture: np.ndarray) -> str:
    return f"data:image/png;base64,{base64.b64encode(png(picture)).decode()}"


@router.get("/index")
async def about(desk: TheDesk, request: Request) -> dict[str, Any]:
    """What the index holds, and what may be uploaded."""
    is_local = request.client is not None and request.client.host in LOOPBACK

    def look(index: Index) -> dict[str, Any]:
        return {
            "parts": len(index),
            "state": index.state,
            "folder": str(index.meshes.resolve()) if index.meshes and is_local else None,
            "classes": index.classes,
            "columns": index.columns,
            "words": has_words(index),
            "photos": has_words(index),
            "unit": index.settings.unit,
            "formats": MESH_SUFFIXES,
            "upload_bytes": desk.uploads.most_bytes,
        }

    return await desk.do("looking up", look)


@router.get("/parts")
async def parts(
    desk: TheDesk, limits: FixedLimits, text: str = "", offset: Position = 0, limit: Count = 60
) -> Listing:
    """The parts that meet the limits, and have the words of `text` in their path or in a product's name."""

    def look(index: Index) -> Listing:
        return Listing(*index.parts(text, offset, limit, **vars(limits)), index.selector.notes(None, limits))

    return await desk.do("searching", look)


@router.get("/query")
async def query(desk: TheDesk, part: ThePart) -> WithBodies:
    """What is known of a part."""
    return await desk.do("looking up", lambda index: _with_bodies(desk, index, part))


@router.post("/query")
async def upload(desk: TheDesk, request: Request, file: TheFile) -> WithBodies:
    """Remembers the mesh file that is the request's body, under a token."""
    return await query(desk, await desk.take(request, file))


@router.get("/thumbnail", response_class=Response)
async def thumbnail(desk: TheDesk, part: ThePart, state: str = "") -> Response:
    """A part's picture, as PNG. `state` is ignored: a new address makes a browser ask anew."""
    picture = await desk.do("looking up", lambda index: png(desk.query(index, part).thumbnail))
    return Response(picture, media_type="image/png")


@router.get("/triangles", response_class=Response)
async def triangles(desk: TheDesk, part: ThePart) -> Response:
    """A part's surface: nine little-endian float32 a triangle, Z up, with a longest side of 1."""

    def draw(index: Index) -> Response:
        query = desk.query(index, part)
        key, up = ("triangles", query.key, query.size), index.settings.up
        return desk.results.recall_or_make(key, lambda: drawing_of(index.surface(query), up)).response()

    return await desk.do("drawing", draw)


@router.get("/file", response_class=Response)
@router.head("/file", response_class=Response)
async def download(desk: TheDesk, request: Request, path: str) -> Response:
    """An indexed file, while its content is what was indexed."""

    def open_file(index: Index) -> BinaryIO:
        require_indexed(index, path)
        try:
            return index.open_file(path)
        except HertError as error:
            raise HTTPException(409, f"{path}: {error}") from error

    file = await desk.do("opening files", open_file)
    opened = os.fstat(file.fileno())
    headers = attachment(PurePosixPath(path).name) | {"Content-Length": str(opened.st_size)}
    if request.method == "HEAD":
        file.close()
    chunks = [] if file.closed else _while_unchanged(file, opened)
    return StreamingResponse(chunks, headers=headers, media_type="application/octet-stream")


def attachment(name: str) -> dict[str, str]:
    """Browsers read the second name; curl reads the first, which can hold only plain letters."""
    plain = re.sub(r"[^\w .()+-]", "_", name, flags=re.ASCII)
    return {
        "Content-Disposition": f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(name, safe='')}"
    }


def _with_bodies(desk: Desk, index: Index, part: Reference) -> WithBodies:
    query = desk.query(index, part)
    rows = [] if query.row is None else index.store.rows_of_file(query.row)[1:].tolist()
    return WithBodies(**describe(index, query, part.token), bodies=list(map(index.store.part, rows)))


def _while_unchanged(file: BinaryIO, opened: os.stat_result) -> Iterator[bytes]:
    """A download that breaks off is seen to have failed, and one that mixes two versions would not be."""
    with file:
        while chunk := file.read(2**20):
            if os.fstat(file.fileno()).st_mtime_ns != opened.st_mtime_ns:
                raise HertError(f"{file.name} was changed while it was being sent")
            yield chunk
