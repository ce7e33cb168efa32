"""The groups of duplicates, a page at a time or as a table."""

import json
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

import anyio
from fastapi import APIRouter, Depends, Response
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from hert.search.index import Index, open_index
from hert.search.showing.copy_listing import group_json, groups_csv
from hert.search.web.desk import Desk, TheDesk
from hert.search.web.parameters import Amount, Count, Position
from hert.search.web.routes.parts import attachment

router = APIRouter()


@dataclass(frozen=True)
class Options:
    scaled: bool = False
    mirrored: bool = False
    tolerance: Amount = None
    size_within: Amount = None


# A line of JSON for each group, and the CSV: text takes a fraction of the memory of the parts themselves.
Groups = tuple[list[str], bytes]
TheOptions = Annotated[Options, Depends()]


@router.get("/duplicates")
async def duplicates(
    desk: TheDesk,
    options: TheOptions,
    offset: Position = 0,
    limit: Count = 60,
    state: str | None = None,
    wait: Amount = None,
) -> Response:
    """The groups of parts that are the same. After `wait` seconds, the answer is 202."""
    index = desk.index
    state = state or index.state
    with anyio.move_on_after(wait):
        lines, _ = await _groups(desk, index, options, state)
        page = list(map(json.loads, lines[offset : offset + limit]))
        return JSONResponse({"state": state, "total": len(lines), "groups": page})
    return JSONResponse({"state": state, "pending": True}, 202)


@router.get("/duplicates.csv", response_class=Response)
async def duplicates_table(desk: TheDesk, options: TheOptions, state: str | None = None) -> Response:
    """All groups, for a spreadsheet."""
    index = desk.index
    _, table = await _groups(desk, index, options, state or index.state)
    return Response(table, headers=attachment("duplicates.csv"), media_type="text/csv")


async def _groups(desk: Desk, index: Index, options: Options, state: str) -> Groups:
    key = "duplicates", options, state
    if state != index.state and key not in desk.long_jobs:
        raise HTTPException(
            410, "the index has changed, and this list is forgotten: ask again without `state`"
        )
    threads = max(index.threads // 2, 1)  # the other cores stay free for other requests
    work = partial(_find, index.folder, index.meshes, threads, options)
    return await desk.long_jobs.result(key, work)


def _find(folder: Path, meshes: Path | None, threads: int, options: Options) -> Groups:
    """Runs in a worker."""
    with open_index(folder, threads=threads, meshes=meshes) as index:
        groups = index.duplicates(**asdict(options))
    return [json.dumps(group_json(group)) for group in groups], groups_csv(groups)
