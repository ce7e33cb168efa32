"""Searching by a part, by words or by a photo, and for the files that hold a part."""

from dataclasses import dataclass, replace
from typing import Any

from fastapi import APIRouter, Request

from hert.search.finding.words import photo_query, words_query
from hert.search.index import Index
from hert.search.parts import Hit, Limits, Query
from hert.search.sameness.uses import use_json
from hert.search.web.desk import TheDesk
from hert.search.web.parameters import Count, FixedLimits, Reference, SearchLimits, SentFile, TheFile, ThePart
from hert.search.web.routes.parts import Described, describe

router = APIRouter()


@dataclass(frozen=True)
class Found(Described):
    results: list[Hit]
    notes: list[str]


@dataclass(frozen=True)
class Used(Described):
    results: list[dict[str, Any]]


@router.get("/similar")
async def similar(desk: TheDesk, part: ThePart, limits: SearchLimits, k: Count = 10) -> Found:
    """The other parts nearest to a part."""
    return await desk.do(
        "searching", lambda index: _found(index, desk.query(index, part), k, limits, part.token)
    )


@router.post("/search")
async def search(
    desk: TheDesk, request: Request, file: TheFile, limits: SearchLimits, k: Count = 10
) -> Found:
    """The parts nearest to the mesh file that is the request's body."""
    return await similar(desk, await desk.take(request, file), limits, k)


@router.get("/words")
async def words(desk: TheDesk, text: str, limits: FixedLimits, k: Count = 10) -> Found:
    """The parts that look like what the words describe."""
    return await desk.do("reading words", lambda index: _found(index, words_query(index, text), k, limits))


@router.post("/photo")
async def photo(
    desk: TheDesk, request: Request, limits: FixedLimits, k: Count = 10, name: str = "the photo"
) -> Found:
    """The parts that look like the picture that is the request's body."""
    sent = await desk.take(request, SentFile(name, "", None), lambda index, path, _: photo_query(index, path))
    return await similar(desk, sent, limits, k)


@router.get("/photo")
async def same_photo(desk: TheDesk, token: str, limits: FixedLimits, k: Count = 10) -> Found:
    """The parts that look like a picture that was sent before."""
    return await similar(desk, Reference(token=token), limits, k)


@router.get("/where-used")
async def where_used(desk: TheDesk, part: ThePart) -> Used:
    """The files that hold a part, and how often."""

    def trace(index: Index) -> Used:
        query = desk.query(index, part)
        return Used(
            **describe(index, query, part.token), results=list(map(use_json, index.where_used(query)))
        )

    return await desk.do("tracing", trace)


@router.post("/where-used")
async def where_upload_is_used(desk: TheDesk, request: Request, file: TheFile) -> Used:
    """The same for the mesh file that is the request's body. It is not rendered, so it gets no token."""
    return replace(await where_used(desk, await desk.take(request, file, Index.measure)), token=None)


def _found(index: Index, query: Query, k: int, limits: Limits, token: str | None = None) -> Found:
    hits, notes = index.search(query, k, **vars(limits)), index.selector.notes(query, limits)
    return Found(**describe(index, query, token), results=hits, notes=notes)
