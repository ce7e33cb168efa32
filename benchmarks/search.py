"""Queries through Python, the command and HTTP, each beside the cost of indexing one mesh on one core."""

import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from itertools import count, pairwise
from pathlib import Path

import httpx
import numpy as np

import hert
from benchmarks.measure import Row, seconds
from hert.datasets.fetch import fetch
from hert.datasets.settings import CatalogSettings
from hert.search.ranking import Ranking, with_shortlists
from hert.search.store import Store, write_store
from hert.storage.shards import update_shard

HERT = [sys.executable, "-m", "hert"]
PARTS = 21


def rows() -> Iterator[Row]:
    with _library() as (root, queries, per_mesh):
        yield Row("`hert --help`", "", seconds(lambda: _run("--help")))
        again = seconds(lambda: _run("index", root / "parts", "--out", root / "index"))
        yield Row("`hert index` with nothing to do", f"{3 * PARTS} parts", again)
        yield from _query_rows(root / "index", queries, per_mesh, busy_seconds=0)


def long_rows() -> Iterator[Row]:
    with _library() as (root, queries, per_mesh):
        start = time.perf_counter()
        _enlarge(root / "index", root / "large", 100_000)
        yield Row("writing an index from features", "100,000 entries", time.perf_counter() - start)
        yield from _query_rows(root / "large", queries, per_mesh, busy_seconds=60)
        yield _shortlist_row(root / "large", queries)


def hammer(
    address: str, expected: Mapping[Path, list[str]], clients: int, duration: float
) -> tuple[list[float], list[str]]:
    """Clients upload the files in turn. Returns each request's seconds, and whatever answers were wrong."""
    files, waits, faults, end = list(expected), [], [], time.monotonic() + duration

    def client(first: int) -> None:
        with httpx.Client(base_url=address, timeout=120, trust_env=False) as http:
            for turn in count(first):
                file, start = files[turn % len(files)], time.monotonic()
                response = http.post("/api/search", params={"name": file.name}, content=file.read_bytes())
                waits.append(time.monotonic() - start)
                if [hit["path"] for hit in response.json().get("results", [])] != expected[file]:
                    faults.append(f"{file.name}: {response.status_code} {response.text[-200:]}")
                if time.monotonic() > end:
                    return

    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(client, range(clients)))
    return waits, faults


@contextmanager
def _library() -> Iterator[tuple[Path, list[Path], float]]:
    """An index of generated parts, other parts as queries, and the seconds that one more mesh costs it."""
    with tempfile.TemporaryDirectory() as name:
        root, times = Path(name), []
        for parts in (PARTS, 3 * PARTS):  # the difference leaves out the start of the command
            fetch("demo", root / "parts", CatalogSettings(demo_parts=parts, demo_seed=1))
            out = root / ("index" if parts > PARTS else "first")
            times.append(seconds(partial(_run, "index", root / "parts", "--out", out, "--threads", 1), 1))
        fetch("demo", root / "queries", CatalogSettings(demo_parts=PARTS, demo_seed=2))
        queries = sorted((root / "queries").rglob("*.stl"))
        yield root, queries, (times[1] - times[0]) / (2 * PARTS)


def _query_rows(folder: Path, queries: list[Path], per_mesh: float, busy_seconds: float) -> Iterator[Row]:
    with hert.open_index(folder) as index:
        size, note = f"{len(index):,} entries", "baseline: indexing one mesh on one core"
        index.search(queries[0])
        start = time.perf_counter()
        expected = {file: [hit.path for hit in index.search(file)] for file in queries}
        yield Row("warm query, Python", size, (time.perf_counter() - start) / len(queries), per_mesh, note)
        query = index.query(queries[0])
        yield Row("of which ranking", size, seconds(lambda: index.search(query)))

    command = [*HERT, "search", folder, *queries, "--json", "--threads", "1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        gaps = [after - before for before, after in pairwise(time.perf_counter() for _ in process.stdout)]
    yield Row("each further query, `hert search --threads 1`", size, float(np.mean(gaps)), per_mesh, note)
    yield Row(
        "cold `hert search`, start to end", size, seconds(lambda: _run("search", folder, queries[0]), 2)
    )

    with subprocess.Popen(
        [*HERT, "serve", folder, "--port", "0"], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            address = re.search(r"http://\S+", server.stdout.readline())[0]
            hammer(address, expected, clients=8, duration=0)  # starts every worker
            waits, _ = hammer(address, expected, clients=1, duration=len(queries) * per_mesh)
            yield Row("warm query, HTTP", size, float(np.mean(waits)), per_mesh, note)
            if busy_seconds:
                waits, faults = hammer(address, expected, clients=8, duration=busy_seconds)
                note = f"{len(waits)} answers, {len(faults)} wrong or failed, slowest {max(waits):.2f} s"
                yield Row(f"eight clients for {busy_seconds} s, HTTP", size, float(np.mean(waits)), note=note)
        finally:
            server.terminate()


def _shortlist_row(folder: Path, files: list[Path]) -> Row:
    with hert.open_index(folder) as index, closing(Store(folder)) as store:
        queries, everything = list(index.queries(files)), np.ones(len(index), bool)
        arrays = store.ranking()
    exact, listed = Ranking(arrays), Ranking(with_shortlists(arrays, threads=2))

    def found(ranking: Ranking) -> list[set[int]]:
        return [{row for row, *_ in ranking.nearest(query, everything, 10)} for query in queries]

    recall = np.mean([len(a & b) / 10 for a, b in zip(found(exact), found(listed), strict=True)])
    times = (seconds(partial(found, ranking)) / len(queries) for ranking in (listed, exact))
    note = f"baseline: the exact search; recall of its first ten {recall:.3f}"
    return Row("ranking through FAISS", f"{len(everything):,} entries", *times, note)


def _enlarge(small: Path, large: Path, entries: int) -> None:
    """Rendering so many meshes would take hours, so the entries are blends of real ones, with noise."""
    with closing(Store(small)) as store:
        stored = [store.row(path) for path in store.paths]
    real = {name: np.stack([row[name] for row in stored]) for name in stored[0]}
    random = np.random.default_rng(0)

    def blend(_: str) -> dict[str, np.ndarray]:
        (a, b), share = random.integers(len(stored), size=2), np.float32(random.uniform(0, 0.5))
        row = dict(stored[a])
        for name in spread:
            noise = 0.3 * spread[name] * random.standard_normal(len(spread[name]), np.float32)
            row[name] = (1 - share) * real[name][a] + share * real[name][b] + noise
        return row

    spread = {name: real[name].std(0) for name in (*store.record.spec.networks, "signature")}
    keys = {f"{number:07}.stl": str(number) for number in range(entries)}
    update_shard(large / "rows.h5", keys, partial(map, blend), large / "journal", "making up entries")
    write_store(large, replace(store.record, meshes=None), large / "rows.h5", [""] * entries, {}, threads=2)


def _run(*arguments: object) -> None:
    subprocess.run([*HERT, *map(str, arguments)], check=True, capture_output=True)
