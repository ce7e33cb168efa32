"""What all requests share: the index, the uploads, and the threads that work for them."""

import secrets
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import anyio
from fastapi import Depends, Request
from starlette.exceptions import HTTPException

from hert.search.index import Index
from hert.search.parts import Query
from hert.search.web.memory import Memory
from hert.search.web.parameters import Reference, SentFile
from hert.search.web.uploads import Uploads

R = TypeVar("R")
Lane = Literal["looking up", "drawing", "searching", "comparing", "reading uploads"]


class Desk:
    def __init__(self, index: Index, scratch: Path, upload_bytes: int, threads: int) -> None:
        self.index = index
        self.uploads = Uploads(scratch, upload_bytes)
        self._queries = Memory()
        # Each kind of work has threads of its own, so that it never waits behind another kind.
        widths: dict[Lane, int] = {
            "looking up": 8,
            "drawing": 2,
            "searching": 2 * threads,
            "comparing": threads,
            "reading uploads": threads,
        }
        self._lanes = {lane: anyio.CapacityLimiter(width) for lane, width in widths.items()}

    async def do(self, lane: Lane, work: Callable[[], R]) -> R:
        return await anyio.to_thread.run_sync(work, limiter=self._lanes[lane])

    async def take(self, request: Request, file: SentFile) -> tuple[Index, Reference]:
        """Read the mesh that is the request's body. The index is the newest when the file's turn came."""

        def read() -> tuple[Index, Reference]:
            index, token = self.index, secrets.token_urlsafe(24)
            self._queries.keep(token, replace(index.query(path, file.unit), name=file.name))
            return index, Reference(token=token)

        async with self.uploads.receive(request, file.suffix) as path:
            return await self.do("reading uploads", read)

    def query(self, index: Index, part: Reference) -> Query:
        if part.path is not None:
            return index.query_of(indexed(index, part.path))
        if (query := self._queries.recall(part.token)) is None:
            raise HTTPException(410, "this upload is no longer remembered: send the file again")
        return query


def indexed(index: Index, path: str) -> str:
    if path not in index:
        raise HTTPException(404, f"'{path}' is not in the index")
    return path


async def _desk(request: Request) -> Desk:
    return request.app.state.desk


TheDesk = Annotated[Desk, Depends(_desk)]
