"""Mesh file -> views, points and voxels, beside plain Blender scripts. Each runs in a warm worker."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np
import trimesh

from benchmarks.measure import Row, seconds
from hert.preprocessing.settings import PreprocessSettings
from hert.running.workers import Failure, Workers
from hert.shaping import Shaper

STEP = "mesh to views, points and voxels"


def rows() -> Iterator[Row]:
    start = [sys.executable, "-c", "import hert.preprocessing.sample"]
    yield Row("a worker's imports", "once a process", seconds(lambda: subprocess.run(start, check=True), 2))
    yield from _rows(trimesh.creation.box([3, 2, 1]), knot(32), knot(100))


def long_rows() -> Iterator[Row]:
    yield from _rows(knot(316), knot(1000), _machine())


def knot(side: int) -> trimesh.Trimesh:
    """A wavy ring of 2 x side^2 faces."""
    mesh = trimesh.creation.torus(3, 1, side, side)
    mesh.vertices[:, 2] += np.sin(3 * np.arctan2(mesh.vertices[:, 1], mesh.vertices[:, 0]))
    return mesh


def _machine() -> trimesh.Trimesh:
    """An assembly of 2,000 rods and balls: long slivers beside tiny faces, many layers deep."""
    random = np.random.default_rng(0)
    kinds = trimesh.creation.cylinder(0.02, 0.6, sections=96), trimesh.creation.icosphere(3, 0.05)
    places = [trimesh.transformations.random_rotation_matrix(random.random(3)) for _ in range(2000)]
    return trimesh.util.concatenate(
        kinds[n % 2].copy().apply_transform(place).apply_translation(random.random(3) * (3, 2, 1))
        for n, place in enumerate(places)
    )


def _rows(*meshes: trimesh.Trimesh) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, Workers() as ours, Workers() as theirs:
        path = Path(folder, "mesh.off")

        def time(workers: Workers, work: Callable[[Path], object]) -> float:
            start = perf_counter()
            if isinstance(result := workers.call(work, path), Failure):
                raise RuntimeError(result.cause)
            return perf_counter() - start

        ways = [(ours, Shaper(up, PreprocessSettings())) for up in ("z", "unknown")]
        ways.append((theirs, partial(_plain, look="same_look")))
        for mesh in meshes:
            mesh.export(path)
            name, rounds = f"{len(mesh.faces):,} faces", 20 if len(mesh.faces) < 10**5 else 3
            # They take turns, so that a busy moment on the machine does not fall on one alone.
            upright, unknown, alike = np.min([[time(*way) for way in ways] for _ in range(rounds)], 0)
            authors = time(theirs, partial(_plain, look="authors_scene"))
            yield Row(STEP, name, upright, alike, "against the same look, a render call and a PNG a view")
            yield Row(STEP, name, upright, authors, "against the authors' scene in Cycles at 16 samples")
            yield Row(STEP, f"{name}, up unknown", unknown)


def _plain(path: Path, look: str) -> object:
    from benchmarks import plain_blender  # in the worker alone

    return plain_blender.preprocess(path, getattr(plain_blender, look))
