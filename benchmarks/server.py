"""Each job over HTTP; the server under badly behaved clients; and eight clients during updates."""

import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import httpx
import numpy as np
import psutil
import trimesh

from benchmarks.clients import Call, Server, get, hammer, serving, upload, wait_until
from benchmarks.made_up import make_up
from benchmarks.measure import Row, seconds
from benchmarks.release import TODAY, Program, released
from hert.datasets.fetch import fetch
from hert.datasets.settings import CatalogSettings

PARTS, QUERIES = 42, 21
ENTRIES = 100_000
BUSY_SECONDS = 60
LONGEST_STOP = 10


def rows() -> Iterator[Row]:
    with _library() as (root, queries), _served(TODAY, root) as server, server.client() as http:
        size, paths = f"{PARTS} parts", _paths(http)
        _time(http, upload(queries[0]))  # starts the worker
        token = upload(queries[0], "query")(http).json()["token"]
        jobs = {
            "search by an upload": [upload(file) for file in queries],
            "the same again, by its token": [get("similar", token=token)] * 10,
            "search by an indexed part": [get("similar", path=path) for path in paths],
            "a page of parts": [get("parts")] * 10,
            "a thumbnail": [get("thumbnail", path=path) for path in paths],
            "the 3D view": [get("triangles", path=path) for path in paths],
            "a download": [get("file", path=path) for path in paths],
            "where a part is used": [get("where-used", path=path) for path in paths],
            "comparing two different parts": [get("compare", token=token, other_path=p) for p in paths[::6]],
        }
        for job, calls in jobs.items():
            yield Row(f"HTTP: {job}", size, float(np.median([_time(http, call) for call in calls])))
        first, again = (_time(http, get("duplicates")) for _ in range(2))
        yield Row(
            "HTTP: duplicates", size, first, note=f"with its worker's start; again {again * 1e3:.1f} ms"
        )

        large, size = _large_mesh(root), "1,310,720 triangles"
        response = upload(large)(http)
        yield Row("HTTP: search by an upload", size, response.elapsed.total_seconds())
        token = response.json()["token"]
        yield Row("HTTP: the 3D view", size, _time(http, get("triangles", token=token)))


def long_rows() -> Iterator[Row]:
    with _library() as (root, queries):
        before = _under_abuse(released(), root, queries)
        for step, (ours, note) in _under_abuse(TODAY, root, queries).items():
            theirs, their_note = before[step]
            notes = filter(None, [note, "baseline: 7e3e947", their_note])
            yield Row(step, f"{PARTS} parts", ours, theirs, "; ".join(notes))
        yield from _during_updates(root, queries)


@contextmanager
def _library() -> Iterator[tuple[Path, list[Path]]]:
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        fetch("demo", root / "parts", CatalogSettings(demo_parts=PARTS, demo_seed=1))
        fetch("demo", root / "queries", CatalogSettings(demo_parts=QUERIES, demo_seed=2))
        yield root, sorted((root / "queries").rglob("*.stl"))


@contextmanager
def _served(program: Program, root: Path) -> Iterator[Server]:
    shutil.rmtree(root / "index", ignore_errors=True)
    program.run("index", root / "parts", "--out", root / "index")
    command = program.command("serve", root / "index", "--threads", 2)
    with serving(command, program.environment(), stderr=subprocess.DEVNULL) as server:
        yield server


def _under_abuse(program: Program, root: Path, queries: list[Path]) -> dict[str, tuple[float, str]]:
    times = {}
    with _served(program, root) as server, server.client() as http, ExitStack() as connections:
        hammer(server, [upload(file) for file in queries], 4, lambda: False)  # starts the workers
        first, view = (get("triangles", path=path) for path in _paths(http)[:2])
        _time(http, first)
        with ExitStack() as abandoned:
            for file in (2 * queries)[:40]:
                abandoned.enter_context(server.begin_upload(file.read_bytes()))
            wait_until(server.uploads)
        times["a search after 40 abandoned uploads"] = _time(http, upload(queries[-1])), ""

        wait_until(lambda: not server.uploads())
        large = _large_mesh(root).read_bytes()
        for _ in range(2):
            connections.enter_context(server.begin_upload(large))
        wait_until(lambda: server.uploads() == [len(large)] * 2)
        times["the 3D view during two large uploads"] = _time(http, view), ""

        with ThreadPoolExecutor(20) as pool:
            for _ in range(20):
                connection = connections.enter_context(server.begin_upload(b"", stated=len(large) + 1))
                pool.submit(connection.sendall, large)
            time.sleep(5)
            note, start = f"{sum(server.uploads()) / 1e6:,.0f} MB on disk", time.monotonic()
            server.process.send_signal(signal.SIGINT)
            try:
                server.process.wait(LONGEST_STOP)
            except psutil.TimeoutExpired:
                server.process.kill()
                note += ", and still running when it was killed"
            times["Ctrl+C with 20 stalled uploads of 66 MB"] = time.monotonic() - start, note
    return times


def _during_updates(root: Path, queries: list[Path]) -> Iterator[Row]:
    meshes, index = root / "made-up", root / "large"
    make_up(root / "index", index, ENTRIES, meshes, threads=2)
    done, delays = threading.Event(), []
    with (
        serving(TODAY.command("serve", index), TODAY.environment()) as server,
        server.client() as http,
        ThreadPoolExecutor(1) as pool,
    ):
        _time(http, upload(queries[0]))
        path = _paths(http)[0]
        calls = [upload(queries[0]), get("parts", text="shelf 07")]
        calls += [get(route, path=path) for route in ("similar", "thumbnail", "file")]
        answers = pool.submit(hammer, server, calls, 8, lambda: not done.is_set())
        end = time.monotonic() + BUSY_SECONDS
        try:
            for file in sorted((root / "parts").rglob("*.stl")):
                shutil.copy(file, meshes)
                TODAY.run("index", meshes, "--out", index)
                delays.append(wait_until(partial(_holds, http, file.name)))
                if time.monotonic() > end:
                    break
        finally:
            done.set()
        responses = [response for _, response in answers.result()]
        memory = server.process.memory_info().rss
    waits, size = [response.elapsed.total_seconds() for response in responses], f"{ENTRIES:,} made-up entries"
    errors = sum(response.status_code != 200 for response in responses)
    note = (
        f"{len(waits):,} answers, {errors} errors, slowest {max(waits):.2f} s; server {memory / 1e9:.1f} GB"
    )
    yield Row(f"eight clients for {BUSY_SECONDS} s during updates", size, float(np.mean(waits)), note=note)
    note = f"from the end of `hert index`; the slowest of {len(delays)}"
    yield Row("until an update shows", size, max(delays), note=note)


def _large_mesh(root: Path) -> Path:
    if not (path := root / "large.stl").exists():
        trimesh.creation.icosphere(8).apply_scale([30, 20, 10]).export(path)
    return path


def _paths(http: httpx.Client) -> list[str]:
    return [part["path"] for part in get("parts")(http).json()["parts"]]


def _holds(http: httpx.Client, path: str) -> bool:
    return get("query", path=path)(http).is_success


def _time(http: httpx.Client, call: Call) -> float:
    return seconds(lambda: call(http).raise_for_status(), repeats=1)
