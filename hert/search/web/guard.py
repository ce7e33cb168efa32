"""Keeps other web sites away from the server.

A page elsewhere can send requests to a local port, which carry its Origin, or point its own name at this
machine (DNS rebinding), which shows in the Host.
"""

from collections.abc import Iterable

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hert.search.web.errors import error_response

LOOPBACK = ("localhost", "127.0.0.1", "::1")
SAFETY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",  # another index may be served at this address tomorrow
}


class SameSite:
    def __init__(self, app: ASGIApp, names: Iterable[str]) -> None:
        self._app = app
        self._names = {*LOOPBACK, *(name.lower() for name in names)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SAFETY_HEADERS)
            await send(message)

        app = error_response(HTTPException(403, cause)) if (cause := self._refusal(scope)) else self._app
        await app(scope, receive, send_safely)

    def _refusal(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        name, _, port = host.rpartition(":")
        own_address = (scope.get("server") or [None])[0]
        if (name if port.isdigit() else host).strip("[]") not in {*self._names, own_address}:
            return "this host name is not served; `hert serve --allow-host` adds one"
        if headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}"):
            return "requests from other sites are refused"
        return None
