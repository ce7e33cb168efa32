"""Running the server, and stopping it."""

import os
import signal
import socket
import sys
import tempfile
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from ipaddress import ip_address
from typing import Any

import anyio
import uvicorn

from hert.errors import HertError
from hert.search.index import Index
from hert.search.web.app import create_app
from hert.search.web.attendance import Attendance
from hert.search.web.desk import Desk
from hert.search.web.following import Follower

IDLE_SECONDS = 30  # after so long, a connection that brings no request is closed


def serve(
    open_it: Callable[[], Index], host: str, port: int, upload_bytes: int, hosts: Iterable[str]
) -> None:
    """Until a signal comes, which ends the process."""
    with ExitStack() as cleanup:
        listener = cleanup.enter_context(_listen(host, port))
        signs = _stop_signals()
        for sign in signs:  # as an exception, so that the folder below is removed
            signal.signal(sign, signal.default_int_handler)
        # All temporary files go into one folder, since the process ends without waiting for their owners.
        scratch = tempfile.TemporaryDirectory(prefix="hert-upload-", ignore_cleanup_errors=True)
        cleanup.callback(setattr, tempfile, "tempdir", None)
        tempfile.tempdir = cleanup.enter_context(scratch)
        desk = cleanup.enter_context(closing(Desk(open_it(), upload_bytes)))
        server = _Server(Attendance(create_app(desk, [host, *hosts])), cleanup.close)
        for sign in signs:
            signal.signal(sign, server.handle_exit)

        bound, port = listener.getsockname()[:2]
        address = ip_address(bound)
        if not address.is_loopback:
            print("There is no login: whoever reaches this port can download every part.", file=sys.stderr)
        shown = "localhost" if address.is_unspecified else f"[{host}]" if ":" in host else host
        print(f"Serving {len(desk.index):,} parts at http://{shown}:{port}/ (Ctrl+C stops)", flush=True)
        follower = Follower(desk)
        cleanup.callback(follower.stop)
        follower.start()
        server.run([listener])


def _stop_signals() -> list[signal.Signals]:
    """With SIGHUP, which a closed terminal sends, unless `nohup` has it ignored."""
    hang_up = getattr(signal, "SIGHUP", None)
    heeded = [hang_up] if hang_up and signal.getsignal(hang_up) != signal.SIG_IGN else []
    return [signal.SIGINT, signal.SIGTERM, *heeded]


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise HertError(f"cannot listen on {host}, port {port}: {error.strerror}") from error
    # Without this, an answer's body waits 40 ms for the client to acknowledge its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if hasattr(socket, "TCP_USER_TIMEOUT"):  # an answer that is never taken would stay in memory for ever
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 4 * IDLE_SECONDS * 1000)
    return listener


class _Server(uvicorn.Server):
    def __init__(self, app: Attendance, clean_up: Callable[[], None]) -> None:
        options: dict[str, Any] = {"lifespan": "off", "ws": "none", "timeout_keep_alive": IDLE_SECONDS}
        super().__init__(uvicorn.Config(app, log_level="warning", **options))
        self._attendance, self._clean_up = app, clean_up
        self._idle: set[tuple[Any, Any]] = set()

    async def on_tick(self, counter: int) -> bool:
        """Ten times a second. uvicorn itself waits for ever for a request whose headers stall."""
        if counter % (10 * IDLE_SECONDS) == 0:
            connections: set[Any] = self.server_state.connections
            idle = {
                (each, each.cycle) for each in connections if not each.cycle or each.cycle.response_complete
            }
            for connection, _ in idle & self._idle:
                connection.transport.close()
            self._idle = idle
        return await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """An ordinary exit would wait for every thread, and one may be in a library for minutes."""
        with anyio.move_on_after(1):
            await self._attendance.dismiss("the server is stopping")
        self._clean_up()
        os._exit(0)
