"""The web page and its JSON API. docs/search.md describes the routes."""

import base64
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import anyio
import fastapi
from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from hert.errors import HertError
from hert.preprocessing.formats import MESH_SUFFIXES, suffix_of
from hert.search.guard import SameSite
from hert.search.index import Index, Refused
from hert.search.parts import Hit, Limits, Part, Query
from hert.search.pictures import png
from hert.search.settings import Unit

PAGE = Path(__file__).with_name("page")
Count = Annotated[int, fastapi.Query(ge=1, le=1000)]
SearchLimits = Annotated[Limits, Depends()]


@dataclass(frozen=True)
class Answer:
    query: str
    size: tuple[float, ...] | None
    thumbnail: str  # of the query, as a data URI
    results: list[Hit]


@dataclass(frozen=True)
class Listing:
    total: int
    parts: list[Part]


def create_app(index: Index, upload_bytes: int, hosts: Iterable[str] = ()) -> FastAPI:
    # FastAPI's own documentation pages load their scripts from another host, so only the schema is served.
    app = FastAPI(title="HERT search", docs_url=None, redoc_url=None, openapi_url="/api/openapi.json")
    app.add_middleware(SameSite, names=hosts)
    _answer_errors_in_json(app)
    # Requests that wait for a worker get threads of their own, so that they cannot hold up quick ones.
    slowly: Callable[..., Any] = partial(anyio.to_thread.run_sync, limiter=anyio.CapacityLimiter(256))

    def indexed(path: str) -> str:
        if path not in index:
            raise HTTPException(404, f"'{path}' is not in the index")
        return path

    def answer(name: str, query: Query, k: int, limits: Limits) -> Answer:
        thumbnail = f"data:image/png;base64,{base64.b64encode(png(query.thumbnail)).decode()}"
        return Answer(name, query.size, thumbnail, index.search(query, k, **asdict(limits)))

    @app.get("/api/index")
    def about() -> dict[str, Any]:
        """What the index holds, and what may be uploaded."""
        return {
            "parts": len(index),
            "classes": index.classes,
            "unit": index.settings.unit,
            "formats": MESH_SUFFIXES,
            "upload_bytes": upload_bytes,
        }

    @app.get("/api/parts")
    def parts(text: str = "", offset: Annotated[int, fastapi.Query(ge=0)] = 0, limit: Count = 60) -> Listing:
        """The parts whose path holds `text`, in any case."""
        text = text.casefold()
        paths = [path for path in index.paths if text in path.casefold()]
        return Listing(len(paths), [index.part(path) for path in paths[offset : offset + limit]])

    @app.post("/api/search")
    async def search(
        request: Request, name: str, limits: SearchLimits, k: Count = 10, unit: Unit | None = None
    ) -> Answer:
        """The parts nearest to the mesh file that is the request's body. `name` tells its format."""
        # Alone in a new folder, since glTF and STEP files may refer to the files beside them.
        with tempfile.TemporaryDirectory(prefix="hert-upload-") as folder:
            upload = Path(folder, "upload" + _suffix(name))
            await _receive(request, upload, upload_bytes)
            return await slowly(lambda: answer(name, index.query(upload, unit), k, limits))

    @app.get("/api/similar")
    def similar(path: Annotated[str, Depends(indexed)], limits: SearchLimits, k: Count = 10) -> Answer:
        """The other parts nearest to a part of the index."""
        return answer(path, index.query_of(path), k, limits)

    @app.get("/api/thumbnail", response_class=Response)
    def thumbnail(path: Annotated[str, Depends(indexed)]) -> Response:
        """A part's picture, as PNG."""
        return Response(png(index.thumbnail(path)), media_type="image/png")

    @app.get("/api/triangles", response_class=Response)
    async def triangles(path: Annotated[str, Depends(indexed)]) -> Response:
        """A part's surface: nine little-endian float32 a triangle, Z up, with a longest side of 1."""
        corners = await slowly(index.triangles, path)
        return Response(corners.astype("<f4").tobytes(), media_type="application/octet-stream")

    app.mount("/", StaticFiles(directory=PAGE, html=True))
    return app


def _suffix(name: str) -> str:
    """Only this much of the client's file name is used, so the name cannot choose where the upload goes."""
    if not (suffix := suffix_of(name)):
        raise HTTPException(
            415, f"not a known kind of mesh file: the name must end in {', '.join(MESH_SUFFIXES)}"
        )
    return suffix


async def _receive(request: Request, path: Path, most: int) -> None:
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise HTTPException(415, "send the file itself as the body, not a form: curl --data-binary @FILE")
    too_large = HTTPException(413, f"over the upload limit of {most / 1e6:g} MB")
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    with path.open("wb") as file:
        async for chunk in request.stream():  # a chunked upload states no length
            if file.tell() + len(chunk) > most:
                raise too_large
            file.write(chunk)


def _answer_errors_in_json(app: FastAPI) -> None:
    explanations: dict[type[Exception], Callable[[Any], tuple[int, str]]] = {
        HTTPException: lambda error: (error.status_code, error.detail),
        Refused: lambda error: (503 if error.of_machine else 422, error.cause),
        HertError: lambda error: (400, str(error)),
        OSError: lambda error: (500, str(error.strerror)),
        ClientDisconnect: lambda _: (400, "the upload broke off"),
        RequestValidationError: lambda error: (
            400,
            "; ".join(f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors()),
        ),
    }

    async def respond(explain: Callable[[Any], tuple[int, str]], _: Request, error: Exception) -> Response:
        status, cause = explain(error)
        return JSONResponse({"error": cause}, status)

    for kind, explain in explanations.items():
        app.add_exception_handler(kind, partial(respond, explain))
