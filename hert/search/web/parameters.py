"""The groups of parameters that routes share, and the refusal of those that a route does not take."""

import inspect
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Annotated, Any

from fastapi import Depends, Query, Request
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from hert.errors import HertError
from hert.preprocessing.formats import MESH_SUFFIXES, suffix_of
from hert.search.parts import Limits
from hert.search.settings import Unit
from hert.search.web.errors import error_response

Count = Annotated[int, Query(ge=1, le=1000)]
Position = Annotated[int, Query(ge=0, lt=2**31)]
Amount = Annotated[float | None, Query(ge=0, allow_inf_nan=False)]


@dataclass(frozen=True)
class Reference:
    """To a part of the index, or to an earlier upload."""

    path: str | None = None
    body: int = 0
    token: str | None = None


@dataclass(frozen=True)
class SentFile:
    name: str
    suffix: str  # only this much of the name is used on disk, so the name cannot choose where the file goes
    unit: Unit | None


def _reference(prefix: str) -> Any:
    async def reference(
        path: Annotated[str | None, Query(alias=f"{prefix}path")] = None,
        body: Annotated[int, Query(alias=f"{prefix}body", ge=0, lt=2**31)] = 0,
        token: Annotated[str | None, Query(alias=f"{prefix}token")] = None,
    ) -> Reference:
        if (path is None) == (token is None):
            raise HertError(f"give either {prefix}path or {prefix}token")
        if body and path is None:
            raise HertError(f"{prefix}body goes with {prefix}path, not with {prefix}token")
        return Reference(path, body, token)

    return Depends(reference)


async def _sent_file(name: str, unit: Unit | None = None) -> SentFile:
    if not (suffix := suffix_of(name)):
        raise HTTPException(
            415, f"not a known kind of mesh file: the name must end in {', '.join(MESH_SUFFIXES)}"
        )
    return SentFile(name, suffix, unit)


def _limits(*left_out: str) -> Any:
    """A parameter for each field of `Limits`."""

    async def limits(**given: Any) -> Limits:
        return Limits(**given)

    fields = inspect.signature(Limits, eval_str=True).parameters.values()
    taken = [f.replace(annotation=Annotated[f.annotation, Query()]) for f in fields if f.name not in left_out]
    vars(limits)["__signature__"] = inspect.Signature(taken)
    return Depends(limits)


ThePart = Annotated[Reference, _reference("")]
OtherPart = Annotated[Reference, _reference("other_")]
TheFile = Annotated[SentFile, Depends(_sent_file)]
SearchLimits = Annotated[Limits, _limits()]
FixedLimits = Annotated[Limits, _limits("size_within")]  # for where there is no query with a size


class KnownParameters:
    """FastAPI ignores a misspelt parameter, and the user would believe that its limit held."""

    def __init__(self, app: ASGIApp, routes: dict[str, Any]) -> None:
        """`routes` is the "paths" of an OpenAPI schema."""
        self._app, self._routes = app, routes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(Request(scope)) if scope["path"].startswith("/api/") else None
        await (error_response(refusal) if refusal else self._app)(scope, receive, send)

    def _refusal(self, request: Request) -> HTTPException | None:
        if (methods := self._routes.get(path := request.scope["path"])) is None:
            return HTTPException(404, f"there is no route {path}; /api/openapi.json lists them")
        if (route := methods.get(request.method.lower())) is None:
            allowed = ", ".join(methods).upper()
            return HTTPException(405, f"{path} takes {allowed}, not {request.method}", {"Allow": allowed})
        types = {each["name"]: each["schema"].get("type") for each in route.get("parameters", [])}
        faults = []
        for name in request.query_params:
            if name not in types:
                hint = "".join(
                    f" (did you mean '{near}'?)" for near in get_close_matches(name, types, 1, 0.8)
                )
                faults.append(f"'{name}' is not a parameter of {path}{hint}")
            elif types[name] != "array" and len(request.query_params.getlist(name)) > 1:
                faults.append(f"'{name}' is given more than once")
        return HTTPException(400, "; ".join(faults)) if faults else None
