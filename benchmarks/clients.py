"""A real `hert serve` on loopback and clients for it, well and badly behaved. The tests use them too."""

import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import httpx
import psutil

Call = Callable[[httpx.Client], httpx.Response]


@dataclass(frozen=True)
class Server:
    process: psutil.Popen
    address: str
    temporary: Path  # its own folder for temporary files

    def client(self) -> httpx.Client:
        return httpx.Client(base_url=self.address, timeout=300, trust_env=False)

    def connect(self) -> socket.socket:
        return socket.create_connection(("127.0.0.1", httpx.URL(self.address).port), timeout=120)

    def begin_upload(self, sent: bytes, stated: int | None = None, name: str = "a.stl") -> socket.socket:
        """An open connection on which `sent` has gone out, of a file of `stated` bytes."""
        head = f"POST /api/search?name={name} HTTP/1.1\r\nHost: localhost\r\n"
        connection = self.connect()
        connection.sendall(f"{head}Content-Length: {stated or len(sent)}\r\n\r\n".encode() + sent)
        return connection

    def uploads(self) -> list[int]:
        """The size of each upload that lies on disk."""
        while True:
            with suppress(FileNotFoundError):
                return [file.stat().st_size for file in self.temporary.glob("hert-upload-*/**/upload*")]


@contextmanager
def serving(command: Sequence[object], environment: Mapping[str, str], **popen: object) -> Iterator[Server]:
    with (
        tempfile.TemporaryDirectory() as temporary,
        psutil.Popen(
            [*map(str, command), "--port", "0"],
            env={**environment, "TMPDIR": temporary},
            stdout=subprocess.PIPE,
            text=True,
            **popen,
        ) as process,
    ):
        try:
            yield Server(process, re.search(r"http://\S+", process.stdout.readline())[0], Path(temporary))
        finally:
            with suppress(psutil.NoSuchProcess):
                process.kill()  # its workers end with it


def upload(file: Path, route: str = "search", **parameters: object) -> Call:
    sent = {"params": {"name": file.name, **parameters}, "content": file.read_bytes()}
    return lambda http: http.post(f"/api/{route}", **sent)


def get(route: str, **parameters: object) -> Call:
    return lambda http: http.get(f"/api/{route}", params=parameters)


def hammer(
    server: Server, calls: Sequence[Call], clients: int, go_on: Callable[[], bool]
) -> list[tuple[int, httpx.Response]]:
    """Each client makes the calls in turn, at least one. Returns each answer with its call's number."""
    answers = []

    def client(first: int) -> None:
        with server.client() as http:
            for turn in count(first):
                answers.append((turn % len(calls), calls[turn % len(calls)](http)))
                if not go_on():
                    return

    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(client, range(clients)))
    return answers


def wait_until(condition: Callable[[], object], most: float = 120) -> float:
    """Returns the seconds that it took."""
    start = time.monotonic()
    while not condition():
        if time.monotonic() - start > most:
            raise TimeoutError(f"still waiting after {most:g} s")
        time.sleep(0.02)
    return time.monotonic() - start
