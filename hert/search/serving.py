"""Running the server."""

import signal
import socket
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import ip_address

import uvicorn

from hert.errors import HertError
from hert.search.index import Index
from hert.search.server import create_app

_TETRAHEDRON = [(0, 0, 0), (1, 0, 0), (0, 2, 0), (0, 0, 3)], [(0, 2, 1), (0, 1, 3), (0, 3, 2), (1, 2, 3)]


def serve(index: Index, host: str, port: int, upload_bytes: int, hosts: Iterable[str]) -> None:
    ipv6 = ":" in host
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ipv6 else socket.AF_INET)
    except OSError as error:
        raise HertError(f"cannot listen on {host}, port {port}: {error.strerror}") from error
    with listener:
        # Without this, an answer's body waits 40 ms for the client to acknowledge its headers.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        bound, port = listener.getsockname()[:2]
        address = ip_address(bound)
        if not address.is_loopback:
            print("There is no login: whoever reaches this port can see every part.", file=sys.stderr)
        shown = "localhost" if address.is_unspecified else f"[{host}]" if ipv6 else host
        app = create_app(index, upload_bytes, [host, *hosts])
        print(f"Serving {len(index):,} parts at http://{shown}:{port}/ (Ctrl+C stops)", flush=True)
        (warming := threading.Thread(target=_warm_up, args=[index])).start()
        # uvicorn raises the signal that stopped it again. As an exception, it lets us stop the workers.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
        warming.join()


def _warm_up(index: Index) -> None:
    """So that the model and a worker are ready by the time of the first upload."""
    try:
        index.search(_TETRAHEDRON)
    except HertError as error:
        print(f"Uploads will fail: {error}", file=sys.stderr)
