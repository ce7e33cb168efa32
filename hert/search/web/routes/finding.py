"""Searching by a part, by words or by a photo, and for the files that hold a part."""

from dataclasses import dataclass

from fastapi import APIRouter, Request

from hert.search.index import Index
from hert.search.parts import Hit
from hert.search.web.desk import TheDesk
from hert.search.web.parameters import Count, SearchLimits, TheFile, ThePart
from hert.search.web.routes.parts import Described, describe

router = APIRouter()


@dataclass(frozen=True)
class Found(Described):
    results: list[Hit]


@router.get("/similar")
async def similar(desk: TheDesk, part: ThePart, limits: SearchLimits, k: Count = 10) -> Found:
    """The other parts nearest to a part."""

    def find(index: Index) -> Found:
        query = desk.query(index, part)
        return Found(**describe(index, part, query), results=index.search(query, k, **vars(limits)))

    return await desk.do("searching", find)


@router.post("/search")
async def search(
    desk: TheDesk, request: Request, file: TheFile, limits: SearchLimits, k: Count = 10
) -> Found:
    """The parts nearest to the mesh file that is the request's body."""
    return await similar(desk, await desk.take(request, file), limits, k)
