"""Takes uploads to disk, within bounds on their number, their bytes and their pace."""

import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import anyio
from fastapi import Request
from starlette.exceptions import HTTPException

from hert.search.web.errors import busy

MOST_UPLOADS = 64  # arriving, queued or being read
SMALL = 2_000_000  # bytes. Such a file needs no room, so that a few large ones cannot keep it out
ROOM = 400_000_000  # bytes on disk for all larger files, or the limit for one file if that is more
WAIT_FOR_ROOM = 30.0
PATIENCE = 15.0  # the seconds by which an upload may fall behind the least pace
LEAST_PACE = 10_000  # bytes a second


@dataclass(eq=False)
class _Place:
    room: int = 0


class Uploads:
    def __init__(self, most_bytes: int) -> None:
        self.most_bytes = most_bytes
        self._places: set[_Place] = set()

    @asynccontextmanager
    async def receive(self, request: Request, suffix: str = "") -> AsyncIterator[Path]:
        """The request's body as a file, alone in a folder, since glTF and STEP files may refer to others."""
        if request.headers.get("content-type", "").startswith("multipart/"):
            raise HTTPException(415, "send the file itself as the body, not a form: curl --data-binary @FILE")
        stated = int(request.headers.get("content-length", 0))
        self._require_within_limit(stated)
        if len(self._places) >= MOST_UPLOADS:
            raise busy("the server has too many uploads")
        self._places.add(place := _Place())
        try:
            await self._make_room(place, stated)
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
                await self._write(request, path := Path(folder, f"upload{suffix}"), place)
                yield path
        finally:
            self._places.remove(place)

    async def _write(self, request: Request, path: Path, place: _Place) -> None:
        size = 0
        with path.open("wb") as file, anyio.move_on_after(PATIENCE) as pace:
            async for chunk in request.stream():
                self._require_within_limit(size := size + len(chunk))
                credit = min(pace.deadline - anyio.current_time() + len(chunk) / LEAST_PACE, PATIENCE)
                if size > max(place.room, SMALL):  # a chunked upload states no length, and may have any
                    pace.deadline += WAIT_FOR_ROOM
                    await self._make_room(place, self.most_bytes)
                pace.deadline = anyio.current_time() + credit
                file.write(chunk)
        if pace.cancelled_caught:
            cause = f"the upload stalled, or came at under {LEAST_PACE / 1e3:g} kB/s"
            raise HTTPException(408, cause, {"Connection": "close"})
        place.room = min(place.room, size)

    async def _make_room(self, place: _Place, size: int) -> None:
        """Meanwhile nothing is read, so the rest of the file stays with the client."""
        if size <= SMALL:
            return
        deadline = anyio.current_time() + WAIT_FOR_ROOM
        while sum(other.room for other in self._places) + size > max(ROOM, self.most_bytes):
            if anyio.current_time() > deadline:
                raise busy("the server has no room for another large upload")
            await anyio.sleep(0.05)
        place.room = size

    def _require_within_limit(self, size: int) -> None:
        if size > self.most_bytes:
            raise HTTPException(413, f"over the upload limit of {self.most_bytes / 1e6:g} MB")
