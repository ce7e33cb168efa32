"""The routes and the page, behind the checks that every request passes."""

import mimetypes
from collections.abc import Iterable
from pathlib import Path

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from hert.search.web.desk import Desk
from hert.search.web.errors import answer_errors_in_json
from hert.search.web.guard import SameSite
from hert.search.web.parameters import KnownParameters
from hert.search.web.routes import comparing, duplicates, finding, parts

PAGE = Path(__file__).parents[1] / "page"
SCHEMA = "/api/openapi.json"


def create_app(desk: Desk, hosts: Iterable[str]) -> FastAPI:
    # FastAPI's own documentation pages load their scripts from another host, so only the schema is served.
    app = FastAPI(title="HERT search", docs_url=None, redoc_url=None, openapi_url=SCHEMA)
    app.state.desk = desk
    for routes in (parts, finding, comparing, duplicates):
        app.include_router(routes.router, prefix="/api")
    mimetypes.add_type("text/javascript", ".js")  # Windows may call it plain text, which browsers do not run
    app.mount("/", StaticFiles(directory=PAGE, html=True))
    app.add_middleware(KnownParameters, routes=app.openapi()["paths"] | {SCHEMA: {"get": {}}})
    app.add_middleware(SameSite, names=hosts)
    answer_errors_in_json(app)
    return app
