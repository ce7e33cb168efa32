"""Finding the bodies of an assembly, beside trimesh, and the assemblies of a part."""

import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

import hert
from benchmarks.measure import SHARED_DATA, Row, seconds
from benchmarks.release import TODAY
from hert.datasets.demo.parts import make_part
from hert.preprocessing.files import scan
from hert.running.workers import Failure
from hert.search.encoding.bodies import read_contents
from hert.search.encoding.encoder import Encoder

FAMILIES = ("bolt", "gear", "u_block")
PITCH = 400  # millimetres
SHEET = trimesh.Trimesh(np.eye(3) * PITCH, [[0, 1, 2]])
REAL = ("as1_pe_203.igs", "cube_gears_prod_req.3mf", "s1-c5-214/s1-c5-214.stp")


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        for name, copies in ("small.glb", 2), ("large.glb", 200), ("small.stl", 2), ("large.stl", 50):
            _save(path := Path(folder, name), range(12), copies)
            yield _bodies_row(path, seconds(partial(_split, path), 1 if copies > 2 else 3))
    for name in REAL if SHARED_DATA.is_dir() else ():
        yield _bodies_row(SHARED_DATA / "formats" / name)
    for assemblies in 5, 100:
        yield from _where_used_rows(assemblies)


def long_rows() -> Iterator[Row]:
    yield from _where_used_rows(2_000)
    for name in ("freecad-parts", "cad-dev", "so-psb") if SHARED_DATA.is_dir() else ():
        with tempfile.TemporaryDirectory() as folder:
            shutil.unpack_archive(SHARED_DATA / f"{name}.tar.xz", folder, filter="data")
            yield cost_row(Path(folder, name))


def cost_row(folder: Path, step: int = 1) -> Row:
    """From file to vectors on one core, with the bodies and without."""
    with tempfile.TemporaryDirectory() as name:
        _save_library(Path(name, "parts"), 3)
        with hert.build_index(Path(name, "parts"), Path(name, "index"), threads=1) as index:
            encoder, times, bodies = Encoder(index.spec, index.workers, 1), np.zeros(2), []
            for path in (paths := scan(folder).meshes[::step]):
                if not isinstance(shapes := encoder.encode(folder / path), Failure):
                    bodies += shapes[1:]
                    times += [
                        seconds(partial(encoder.encode, folder / path, bodies=b), 1) for b in (True, False)
                    ]
    note = f"the same without bodies; {len(bodies):,} found, {sum(bool(b.features) for b in bodies)} embedded"
    return Row("encoding a file with its bodies", folder.name, *times / len(paths), note)


def _bodies_row(path: Path, baseline: float | None = None) -> Row:
    found = read_contents(path)
    size = f"{path.name}, {sum(body.count for body in found.bodies):,} copies of {len(found.bodies)} bodies"
    note = "trimesh's loading and `split`, which finds no copies" if baseline else ""
    return Row("reading the distinct bodies", size, seconds(partial(read_contents, path)), baseline, note)


def _split(path: Path) -> None:
    trimesh.load_mesh(path).split(only_watertight=False, repair=False)


def _where_used_rows(assemblies: int) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        parts, out, part = (Path(folder, name) for name in ("parts", "index", "part.stl"))
        _save_library(parts, assemblies)
        _save(part, [0], 1)
        TODAY.run("index", parts, "--out", out)
        with hert.open_index(out) as index:
            size = f"{assemblies:,} assemblies, {index.store.alive.sum():,} rows"
            for step, query in ("a part", index.measure(part)), ("an assembly", index.query_of("0.stl")):
                note = f"found in {len(index.where_used(query)):,}"
                yield Row(f"where {step} is used", size, seconds(partial(index.where_used, query)), note=note)
        yield Row("`hert where-used`", size, seconds(partial(TODAY.run, "where-used", out, part), 2))


def _save_library(folder: Path, assemblies: int) -> None:
    """Each assembly holds part 0, and seven others of its own. A sheet among them spares their embedding."""
    folder.mkdir()
    for number in range(assemblies):
        _save(folder / f"{number}.stl", [0, *range(1 + 7 * number, 8 + 7 * number)], 3, SHEET)


def _save(path: Path, numbers: list[int] | range, copies: int, *others: trimesh.Trimesh) -> None:
    scene, random = trimesh.Scene(list(others)), np.random.default_rng(0)
    for line, number in enumerate(numbers):
        part = make_part(FAMILIES[number % len(FAMILIES)], number, 0)
        scene.geometry[str(number)] = trimesh.Trimesh(part.vertices, part.faces)
        for copy in range(copies):
            place = np.eye(4)
            place[:3, :3] = Rotation.random(random_state=random).as_matrix()
            place[:3, 3] = PITCH * np.array([line, copy % 20, copy // 20])
            scene.graph.update(f"{number}/{copy}", matrix=place, geometry=str(number))
    scene.export(path)
