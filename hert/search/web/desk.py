"""What all requests share: the index, the uploads, and the threads and workers that work for them."""

import secrets
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import inf
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import anyio
from fastapi import Depends, Request
from starlette.exceptions import HTTPException

from hert.running.workers import Workers
from hert.search.index import Index
from hert.search.parts import Query
from hert.search.settings import Unit
from hert.search.web.long_jobs import LongJobs
from hert.search.web.memory import Memory
from hert.search.web.parameters import Reference, SentFile
from hert.search.web.uploads import Uploads

R = TypeVar("R")
Reader = Callable[[Index, Path, Unit | None], Query]
_WHOLE_QUERY = partial(Index.query, bodies=True)  # one upload serves every job
Lane = Literal[
    "looking up",
    "drawing",
    "opening files",
    "searching",
    "tracing",
    "reading words",
    "comparing",
    "reading uploads",
]


class Desk:
    def __init__(self, index: Index, upload_bytes: int) -> None:
        self.index = index  # replaced at each update, so a request takes it once
        self.uploads = Uploads(upload_bytes)
        self._uploaded, self.results = Memory(), Memory()
        self.long_jobs = LongJobs(self.results)
        self.comparers = Workers(index.threads, inf)
        # Each kind of work has threads of its own, so that it never waits behind another kind.
        widths: dict[Lane, int] = {
            "looking up": 8,
            "drawing": 2,  # a surface of millions of triangles takes hundreds of megabytes meanwhile
            "opening files": 4,
            "searching": 2 * index.threads,
            "tracing": index.threads,
            "reading words": 2,
            "comparing": index.threads,
            "reading uploads": index.threads,
        }
        self._lanes = {lane: anyio.CapacityLimiter(width) for lane, width in widths.items()}

    async def do(self, lane: Lane, work: Callable[[Index], R]) -> R:
        """`work` is given the index as it is when its turn comes, so a queue keeps no old one in memory."""
        return await anyio.to_thread.run_sync(lambda: work(self.index), limiter=self._lanes[lane])

    async def take(self, request: Request, file: SentFile, reader: Reader = _WHOLE_QUERY) -> Reference:
        """Make a query of the file that is the request's body, and remember it."""

        def read(index: Index) -> Reference:
            query, token = replace(reader(index, path, file.unit), name=file.name), secrets.token_urlsafe(24)
            self._uploaded.keep(token, (index.spec, query))
            return Reference(token=token)

        async with self.uploads.receive(request, file.suffix) as path:
            return await self.do("reading uploads", read)

    def query(self, index: Index, part: Reference) -> Query:
        if part.path is not None:
            require_indexed(index, part.path, part.body)
            return index.query_of(part.path, part.body)
        if not (remembered := self._uploaded.recall(part.token)):
            raise HTTPException(410, "this upload is no longer remembered: send the file again")
        spec, query = remembered
        if spec is not index.spec and not spec.keys_like(index.spec):
            raise HTTPException(
                410, "the index has been built with other settings since: send the file again"
            )
        return query

    def tidy(self) -> None:
        self._uploaded.tidy()
        self.results.tidy()

    def close(self) -> None:
        for each in (self.long_jobs, self.comparers, self.index):
            each.close()


def require_indexed(index: Index, path: str, body: int = 0) -> None:
    if index.store.row(path, body) is None:
        cause = f"has no body {body}" if path in index else "is not in the index"
        raise HTTPException(404, f"'{path}' {cause}")


async def _desk(request: Request) -> Desk:
    return request.app.state.desk


TheDesk = Annotated[Desk, Depends(_desk)]
