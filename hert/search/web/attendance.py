"""Bounds the requests in flight, and ends one when its client goes or the server stops."""

import threading

import anyio
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hert.running.cancelling import cancelled_by
from hert.search.web.errors import busy, error_response

MOST_REQUESTS = 512


class Attendance:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._exchanges: set[_Exchange] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if len(self._exchanges) >= MOST_REQUESTS:
            return await error_response(busy("the server has too many requests"))(scope, receive, send)
        self._exchanges.add(exchange := _Exchange(scope, receive, send))
        try:
            await exchange.run(self._app)
        finally:
            self._exchanges.remove(exchange)

    async def dismiss(self, cause: str) -> None:
        """Tell every client that still waits why it gets no answer."""
        async with anyio.create_task_group() as tasks:
            for exchange in self._exchanges:
                tasks.start_soon(exchange.dismiss, cause)


class _Exchange:
    """One request and its answer."""

    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._scope, self._receive, self._send = scope, receive, send
        self._received, self._answering = anyio.Event(), False
        self._waiting = anyio.CancelScope()  # ends whatever the request is queued for
        self._dropped = threading.Event()  # ends what a thread or a worker already does for it

    async def run(self, app: ASGIApp) -> None:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._drop_when_client_goes)
            with self._waiting, cancelled_by(self._dropped):
                await app(self._scope, self._receive_body, self._send_answer)
            tasks.cancel_scope.cancel()

    async def dismiss(self, cause: str) -> None:
        self._drop()
        if not self._answering:
            await error_response(busy(cause))(self._scope, self._receive, self._send)

    def _drop(self) -> None:
        self._dropped.set()
        self._waiting.cancel()

    async def _drop_when_client_goes(self) -> None:
        if self._scope["method"] == "POST":  # its body comes by the same channel, and is the route's to read
            await self._received.wait()
        while (await self._receive())["type"] != "http.disconnect":
            pass
        self._drop()

    async def _receive_body(self) -> Message:
        message = await self._receive()
        if not message.get("more_body"):
            self._received.set()
        return message

    async def _send_answer(self, message: Message) -> None:
        if not self._dropped.is_set():
            self._answering = True
            await self._send(message)
