"""Comparing two parts, and finding duplicates. Each row's note says whether the answers were right."""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

import hert
from benchmarks.made_up import store_shapes
from benchmarks.measure import Row, seconds
from benchmarks.real_parts import real_pairs
from benchmarks.release import TODAY
from hert.matching import compare, invariants
from hert.preprocessing.mesh import Mesh
from hert.preprocessing.packing import pack
from hert.preprocessing.reading import read_mesh
from hert.search.shapes import Shape
from tests.matching.parts import bolt, bracket, gear, mesh_of, posed, rod

# Duplicates need no vision model.
SETTINGS = {"backbones": ["geometry"], "preprocess": {"size": 112}}
COPIED = 10  # one screw in so many has a copy, with other circles
DIAMETERS = 40


def rows() -> Iterator[Row]:
    return _rows(pairs=60, screws=(300, 2_000), triangles=200_000)


def long_rows() -> Iterator[Row]:
    return _rows(pairs=239, screws=(1_000, 10_000), triangles=2_000_000)


def _rows(pairs: int, screws: tuple[int, ...], triangles: int) -> Iterator[Row]:
    yield from _generated(triangles)
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        files = real_pairs(root / "all", pairs)
        yield from _real(files, root)
        for count in screws:
            yield from _screws(count, root)


def _generated(triangles: int) -> Iterator[Row]:
    holed = bracket(64) - rod(2, 6, at=(45, 10, -1))
    finer = round((triangles / holed.num_tri()) ** 0.5)
    cases = {
        "a bracket, with 24 and 64 sides": (bracket(24), bracket(64)),
        "a bracket, with one more hole": (bracket(24), holed),
        "gears of 70 and 71 teeth": (gear(70), gear(71)),
        "a finely cut bracket, twice": (holed.refine(finer), holed.refine(finer)),
        "a finely cut bracket, with one more hole": (bracket(64).refine(finer), holed.refine(finer)),
    }
    compare(mesh_of(gear(9)), mesh_of(holed))  # loads the compiled code
    for name, solids in cases.items():
        a, b = (posed(mesh_of(solid), seed) for seed, solid in enumerate(solids))
        took, relation = _timed(a, b)
        yield Row("compare", f"{name}; {len(b.faces):,} triangles", took, note=relation)


def _timed(a: Mesh, b: Mesh) -> tuple[float, str]:
    start = time.perf_counter()
    relation = compare(a, b).relation
    return time.perf_counter() - start, relation


def _real(files: list[list[Path]], root: Path) -> Iterator[Row]:
    meshes = [(read_mesh(a), posed(read_mesh(b), seed)) for seed, (a, b) in enumerate(files)]
    others = [(a, b) for (a, _), (_, b) in pairwise(meshes)]
    for name, pairs in ("two exports of a part", meshes), ("two parts", others[::4]):
        times, relations = zip(*(_timed(a, b) for a, b in pairs), strict=True)
        identical = relations.count("identical")
        note = f"the median; at most {max(times):.2f} s; {identical} of {len(pairs)} identical"
        yield Row("compare", f"{name}, in random poses", statistics.median(times), note=note)
    for name, pair in ("two STL files", (files[0][1], files[1][1])), ("both exports of a part", files[0]):
        yield Row("`hert compare`, start to end", name, seconds(lambda p=pair: TODAY.run("compare", *p)))

    (root / "parts").mkdir()
    for number, pair in enumerate(files):
        for side, file in enumerate(pair):
            file.rename(root / "parts" / f"{number}_{side}{file.suffix}")
    with hert.build_index(root / "parts", root / "index", settings=SETTINGS) as index:
        name = f"{2 * len(files)} files, two of each part"
        yield _duplicates(index, name, len(files), lambda part: part.path.split("_")[0])


def _duplicates(index: hert.Index, name: str, pairs: int, of_part: Callable[[hert.Part], str]) -> Row:
    start = time.perf_counter()
    groups = index.duplicates()
    took, kinds = time.perf_counter() - start, [set(map(of_part, group)) for group in groups]
    mixed = sum(len(parts) > 1 for parts in kinds)
    return Row("duplicates", name, took, note=f"{len(kinds) - mixed} of {pairs} pairs; {mixed} mixed groups")


def _screws(count: int, root: Path) -> Iterator[Row]:
    with hert.open_index(root / "index") as real:
        spec, model = real.spec, real.store.shape(0)
    store_shapes(root / "screws", spec, _screw_shapes(count, model), count)
    with hert.open_index(root / "screws") as index:
        name = f"{count:,} similar screws"
        yield _duplicates(index, name, count // (COPIED + 1), lambda part: part.name)
        queries = [index.query_of(path) for path in index.paths[:: count // 50]]
        times = [seconds(lambda query=query: index.search(query), repeats=1) for query in queries]
        yield Row("search, with copies verified", name, statistics.median(times), note="the median")


def _screw_shapes(count: int, model: Shape) -> Iterator[Shape]:
    """From M3 to M12, with lengths 1% apart. They are not rendered, so their features are made up."""
    random = np.random.default_rng(0)
    for number in range(count):
        is_copy = number % (COPIED + 1) == COPIED
        step, size = divmod(number - is_copy, DIAMETERS)
        sides = int(random.choice([16, 24, 64])) if is_copy else 32
        mesh = mesh_of(bolt(3 * 4 ** (size / DIAMETERS), 10 * 1.01**step, sides))
        features = {name: row + random.normal(0, 0.01, len(row)) for name, row in model.features.items()}
        shape = Shape(features=features, extents=np.sort(mesh.extents)[::-1], area=mesh.area)
        known = {"invariants": invariants(mesh), "surface": pack(posed(mesh, number))}
        yield replace(shape, thumbnail=model.thumbnail[::8, ::8], name=f"{size} {step}", **known)
