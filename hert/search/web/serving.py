"""Running the server, and stopping it."""

import os
import signal
import socket
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from ipaddress import ip_address
from pathlib import Path
from typing import Any

import anyio
import uvicorn

from hert.errors import HertError
from hert.search.index import Index
from hert.search.web.app import create_app
from hert.search.web.attendance import Attendance
from hert.search.web.desk import Desk

IDLE_SECONDS = 30  # after so long, a client that neither asks nor takes its answer is cut off
_TETRAHEDRON = [(0, 0, 0), (1, 0, 0), (0, 2, 0), (0, 0, 3)], [(0, 2, 1), (0, 1, 3), (0, 3, 2), (1, 2, 3)]


def serve(index: Index, host: str, port: int, upload_bytes: int, hosts: Iterable[str], threads: int) -> None:
    """Until a signal comes, which ends the process."""
    with ExitStack() as cleanup:
        listener = cleanup.enter_context(_listen(host, port))
        scratch = cleanup.enter_context(
            tempfile.TemporaryDirectory(prefix="hert-upload-", ignore_cleanup_errors=True)
        )
        desk = Desk(index, Path(scratch), upload_bytes, threads)
        cleanup.callback(index.close)
        server = _Server(Attendance(create_app(desk, [host, *hosts])), cleanup.close)
        for name in {"SIGINT", "SIGTERM", "SIGHUP"} & set(signal.Signals.__members__):
            if name != "SIGHUP" or signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
                signal.signal(signal.Signals[name], server.handle_exit)

        bound, port = listener.getsockname()[:2]
        address = ip_address(bound)
        if not address.is_loopback:
            print("There is no login: whoever reaches this port can see every part.", file=sys.stderr)
        shown = "localhost" if address.is_unspecified else f"[{host}]" if ":" in host else host
        print(f"Serving {len(index):,} parts at http://{shown}:{port}/ (Ctrl+C stops)", flush=True)
        threading.Thread(target=_warm_up, args=[index, server], daemon=True).start()
        server.run([listener])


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


def _warm_up(index: Index, server: _Server) -> None:
    """So that the model and a worker are ready by the time of the first upload."""
    try:
        index.search(_TETRAHEDRON)
    except HertError as error:
        if not server.should_exit:
            print(f"Uploads will fail: {error}", file=sys.stderr)
