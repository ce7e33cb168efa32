"""Updating and searching large indexes. Their entries are made up, around the parts of a real index."""

import os
import random
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score

import hert
from benchmarks.clients import get, hammer, serving, upload
from benchmarks.limits import limit_rows
from benchmarks.made_up import make_up
from benchmarks.measure import SHARED_DATA, Row, seconds
from benchmarks.release import TODAY
from hert.datasets.fetch import fetch
from hert.datasets.settings import CatalogSettings
from hert.preprocessing.files import scan
from hert.search.finding.model import Model
from hert.search.indexing.indexer import Indexer, update_index
from hert.search.indexing.stamps import survey

QUERIES = 100
KILLS = 20


def rows() -> Iterator[Row]:
    with _real_index("demo") as root:
        for entries in (1_000, 100_000):
            yield from large_rows(root, entries)


def long_rows() -> Iterator[Row]:
    with _real_index("so-psb" if SHARED_DATA.is_dir() else "demo") as root:
        yield from growth_rows(root)
        yield kills_row(root)
        yield from large_rows(root, 1_000_000)


@contextmanager
def _real_index(name: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        if name == "demo":
            fetch("demo", root / "parts", CatalogSettings(demo_parts=63))
        else:
            shutil.unpack_archive(SHARED_DATA / f"{name}.tar.xz", root, filter="data")
            (root / name).rename(root / "parts")
        TODAY.run("index", root / "parts", "--out", root / "index")
        yield root


def large_rows(root: Path, entries: int) -> Iterator[Row]:
    meshes, out = root / f"parts-{entries}", root / f"index-{entries}"
    took = seconds(lambda: make_up(root / "index", out, entries, meshes, os.cpu_count() or 1), 1)
    yield Row("making up, storing and fitting", f"{entries:,} entries", took)
    time.sleep(2)
    update_index(meshes, out, {}, 1)  # learns the files' times
    yield from update_rows(meshes, out)
    yield from search_rows(out, _new_parts(root / f"query-{entries}", 1)[0])
    yield from limit_rows(meshes, out)


def update_rows(meshes: Path, out: Path) -> Iterator[Row]:
    def index() -> None:
        TODAY.run("index", meshes, "--out", out)

    def find() -> None:
        subprocess.run(["find", meshes, "-type", "f", "-printf", "%p %s %T@\n"], stdout=subprocess.DEVNULL)

    with hert.open_index(out) as opened:
        size, scanning = f"{len(opened):,} entries", seconds(lambda: survey(meshes, opened.store.database))
    yield Row(
        "the scan of unchanged files", size, scanning, seconds(find), "baseline: `find`, sizes and times"
    )
    yield Row("`hert index` with nothing changed", size, seconds(index))
    with tempfile.TemporaryDirectory() as folder:
        parts, shelf = _new_parts(Path(folder), 6), meshes / "aisle_000/shelf_00"
        for step, keep in (("adding one part", slice(None)), ("adding one broken file", slice(200))):

            def add(keep: slice = keep) -> None:
                (shelf / f"{time.time_ns()}.stl").write_bytes(parts.pop().read_bytes()[keep])
                index()

            took = seconds(add)
            yield Row(f"`hert index`, {step}", size, took, note=f"{took - scanning:.2f} s without the scan")


def search_rows(out: Path, mesh: Path) -> Iterator[Row]:
    with hert.open_index(out) as index, hert.open_index(out) as exact:
        size, paths = f"{len(index):,} entries", random.Random(0).sample(index.paths, QUERIES)
        exact.store.record = replace(exact.store.record, spec=_comparing_all(exact))
        exact.model = Model(exact.store)
        limits = {
            "no limit": {},
            "a class": {"coarse": "aisle_000"},
            "a size within 10%": {"size_within": 10},
            "half of the sizes": {"min_size": float(np.median(index.store.columns["size"][:, 0]))},
        }
        for name, limit in limits.items():

            def found(within: hert.Index, path: str, limit: dict = limit) -> set[str]:
                return {hit.path for hit in within.search(within.query_of(path), **limit)}

            found(index, index.paths[0])
            times = [seconds(lambda path=path: found(index, path), 1) for path in paths]
            pairs = [(found(index, path), found(exact, path)) for path in paths]
            recall = np.mean([len(ours & true) / len(true) for ours, true in pairs if true])
            note = f"95% within {1000 * np.quantile(times, 0.95):.0f} ms; recall at 10: {recall:.3f}"
            yield Row(f"a warm search by an indexed part, {name}", size, float(np.median(times)), note=note)
        calls = [get("similar", path=path) for path in random.Random(1).sample(index.paths, 3 * QUERIES)]
    yield Row("`hert search`, from start to end", size, seconds(lambda: TODAY.run("search", out, mesh)))
    with serving(TODAY.command("serve", out), TODAY.environment()) as server, server.client() as http:
        hammer(server, [upload(mesh), get("parts", text="part 77")], clients=2, go_on=lambda: False)
        took = np.median([seconds(lambda call=call: call(http).raise_for_status(), 1) for call in calls])
        own, *workers = (p.memory_info().rss / 1e9 for p in [server.process, *server.process.children(True)])
        note = (
            f"the server holds {own:.2f} GB with the index's mapped files, its workers {sum(workers):.2f} GB"
        )
        yield Row("the same search over HTTP", size, float(took), note=note)


def _comparing_all(index: hert.Index) -> object:
    return replace(index.spec, settings=replace(index.settings, exact_up_to=index.store.layout.rows))


def growth_rows(root: Path, first: int = 100, step: int = 10) -> Iterator[Row]:
    """The shapes come from the index that was built at once, so only the fit differs."""
    paths, whole = scan(root / "parts").meshes, _mean_average_precision(root / "index")
    orders = {f"at random, seed {seed}": random.Random(seed).sample(paths, len(paths)) for seed in range(3)}
    for name, order in (orders | {"class by class": paths}).items():
        with tempfile.TemporaryDirectory() as folder:
            meshes, out, start = Path(folder, "parts"), Path(folder, "index"), time.perf_counter()
            for count in (*range(first, len(order), step), len(order)):
                for path in order[count - step if count > first else 0 : count]:
                    (meshes / path).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy(root / "parts" / path, meshes / path)
                with Indexer(meshes, out, {}, 1, shards=[root / "index"]) as indexer:
                    indexer.update()
            note = f"{name}: mAP {_mean_average_precision(out):.4f}, and {whole:.4f} built at once"
            size = f"{first} to {len(paths)} parts"
            yield Row(f"growing, {step} at a time", size, time.perf_counter() - start, note=note)


def _mean_average_precision(folder: Path) -> float:
    """Each part searches for all others, and those of its folder are relevant."""
    with hert.open_index(folder) as index:
        folders, precisions = np.array([str(Path(path).parent) for path in index.paths]), []
        for own, path in enumerate(index.paths):
            cosines = index.embeddings @ index.embed(index.query_of(path))
            if (relevant := np.delete(folders == folders[own], own)).any():
                precisions.append(average_precision_score(relevant, np.delete(cosines, own)))
    return float(np.mean(precisions))


def kills_row(root: Path) -> Row:
    """Each update is to add two parts and remove one, and is killed at a random moment."""
    meshes, out, chance = root / "killed-parts", root / "killed-index", random.Random(0)
    new, start = _new_parts(root / "new", 200), time.perf_counter()
    meshes.mkdir()
    command = TODAY.command("index", meshes, "--out", out)

    def change(added: int) -> None:
        for _ in range(added):
            new.pop().rename(meshes / f"{len(new):03}.stl")
        max(meshes.iterdir()).unlink()

    def indexed() -> list[str]:
        with hert.open_index(out) as index:
            assert all(index.search(index.query_of(path)) for path in index.paths)
            return index.paths

    for added in (40, 2):
        change(added)
        length = seconds(lambda: TODAY.run("index", meshes, "--out", out), 1)
    outcomes = []
    while len(outcomes) < KILLS:
        old = indexed()
        change(2)
        with subprocess.Popen(command, env=TODAY.environment(), stdout=subprocess.DEVNULL) as update:
            with suppress(subprocess.TimeoutExpired):
                update.wait(chance.uniform(0.3, 1) * length)
            update.kill()
        if update.returncode:
            now = indexed()
            outcomes.append("old" if now == old else "new" if now == scan(meshes).meshes else "wrong")
    TODAY.run("index", meshes, "--out", out)
    counts = ", ".join(f"{outcomes.count(kind)} {kind}" for kind in ("old", "new", "wrong"))
    note = f"the index afterwards: {counts}; whole in the end: {indexed() == scan(meshes).meshes}"
    return Row(f"{KILLS} kills during updates", "generated parts", time.perf_counter() - start, note=note)


def _new_parts(folder: Path, count: int) -> list[Path]:
    settings = CatalogSettings(demo_parts=max(count, 21), demo_seed=random.randrange(1, 2**20))
    fetch("demo", folder, settings)
    return sorted(folder.rglob("*.stl"))
