"""Specks, ground planes and print plates are set aside; real parts of several bodies stay whole."""

import shutil

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from hert import build_index
from hert.preprocessing.isolation import isolate
from hert.preprocessing.reading import clean_mesh, read_mesh
from tests.search.small import CASES, SETTINGS, hert

QUERIES = sorted(path.relative_to(CASES).as_posix() for path in CASES.glob("*/*.obj"))
PARTS = ["bolt", "bracket", "gear", "plate", "rod", "washer"]


def part(name):
    """With a longest side of 1, standing on the origin."""
    read = read_mesh(CASES / f"parts/{name}.off")
    mesh = trimesh.Trimesh(read.vertices / read.extents.max(), read.faces)
    return mesh.apply_translation([*-mesh.bounds.mean(0)[:2], -mesh.bounds[0, 2]])


def at(mesh, *place, turn=0):
    turned = Rotation.from_euler("z", turn).apply(np.array(mesh.vertices))
    return trimesh.Trimesh(turned + place, mesh.faces)


def box(sides, *centre):
    return at(trimesh.creation.box(sides), *centre)


def sheet(width, length, z=0):
    corners = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]) * [width / 2, length / 2, 0]
    return at(trimesh.Trimesh(corners, [[0, 1, 2], [0, 2, 3]]), 0, 0, z)


def grid(mesh, count, pitch=1.5, turn=0.0):
    return [at(mesh, pitch * (n % 4), pitch * (n // 4), 0, turn=turn * n) for n in range(count)]


def isolated_area(bodies, seed):
    """Of what is left of a file that is tilted, scaled, moved and stored in single precision."""
    scene, scale = trimesh.util.concatenate(bodies), 10.0 ** (seed % 5 - 2)
    vertices = scale * (Rotation.random(random_state=seed).apply(np.array(scene.vertices)) + 3)
    return isolate(clean_mesh(vertices.astype("f4"), scene.faces)).area / scale**2


COMPANY = {
    "a near speck": lambda p: [p, box([0.01] * 3, 2, 0, 0)],
    "a large far speck": lambda p: [p, box([0.05] * 3, 0, 30, 30)],
    "specks all around": lambda p: [p, *(box([0.01] * 3, *place) for place in 300 * np.eye(3) - 90)],
    "a stray triangle": lambda p: [p, at(trimesh.Trimesh(0.02 * np.eye(3), [[0, 1, 2]]), 0, 0, 8)],
    "a small ground": lambda p: [p, sheet(3, 3)],
    "a vast ground, off centre": lambda p: [at(p, 30, 20, 0), sheet(100, 150)],
    "a tiled ground through the part": lambda p: [p, sheet(10, 10, p.extents[2] / 2).subdivide().subdivide()],
    "a slab": lambda p: [p, box([5, 5, 0.1], 0, 0, -0.05)],
    "a turntable": lambda p: [p, at(trimesh.creation.cylinder(4, 0.05), 0, 0, -0.025)],
    "a ground and a speck": lambda p: [p, sheet(10, 10), box([0.01] * 3, 4, 4, 3)],
    "two copies": lambda p: grid(p, 2),
    "close copies": lambda p: grid(p, 20, pitch=1.03),
    "turned copies": lambda p: grid(p, 7, turn=0.7),
    "copies with other triangles": lambda p: [p, at(p.subdivide(), 2, 0, 0)],
    "copies on a sheet": lambda p: [*grid(p, 6), sheet(11, 11)],
    "copies and a speck": lambda p: [*grid(p, 3), box([0.01] * 3, 50, 0, 0)],
}


@pytest.mark.parametrize("company", COMPANY)
def test_the_part_is_found_in_any_pose(company):
    for seed, name in enumerate(PARTS):
        alone = part(name)
        assert isolated_area(COMPANY[company](alone), seed) == pytest.approx(alone.area, rel=2e-4), name


@pytest.mark.parametrize("height", [0.3, 1.1])
def test_each_copy_may_have_several_bodies_even_loose_ones(height):
    assembly = part("bolt") + at(part("washer"), 0, 0, height)
    assert isolated_area(grid(assembly, 5, turn=1), 0) == pytest.approx(assembly.area, rel=1e-4)


def link(number):
    ring = trimesh.creation.torus(1, 0.1, 16, 6)
    return at(
        ring.apply_transform(trimesh.transformations.rotation_matrix(number * np.pi / 2, [1, 0, 0])),
        1.4 * number,
        0,
        0,
    )


LEGS = [(x, y) for x in (-0.45, 0.45) for y in (-0.45, 0.45)]
WHOLE = {
    "a bolt with its washer": lambda: [part("bolt"), at(part("washer"), 0, 0, 0.3)],
    "an exploded assembly": lambda: [part("bolt"), at(part("washer"), 0, 0, 3), at(part("gear"), 0, 0, -3)],
    "a plate of mixed parts": lambda: [*grid(part("bolt"), 4), *grid(at(part("gear"), 0, 3, 0), 4)],
    "one part in two sizes": lambda: [part("gear"), at(part("gear").apply_scale(0.9), 2, 0, 0)],
    "a stack": lambda: [box([1, 2, 0.2], 0.1 * n, 0, 0.2 * n) for n in range(4)],
    "a chain": lambda: [link(number) for number in range(6)],
    "a table": lambda: [sheet(1, 1, 0.7), *(box([0.05, 0.05, 0.7], x, y, 0.35) for x, y in LEGS)],
    "a thin plate on short feet": lambda: [
        box([1, 1, 0.02], 0, 0, 0.06),
        *(box([0.05] * 3, x, y, 0.025) for x, y in LEGS),
    ],
    "a bracket on a thick base": lambda: [part("bracket"), box([4, 4, 0.3], 0, 0, -0.15)],
    "a door with its knob": lambda: [box([0.8, 2, 0.015], 0, 0, 0), box([0.05] * 3, 0.3, 0, 0.03)],
    "a disc on its axle": lambda: [trimesh.creation.cylinder(5, 0.1), trimesh.creation.cylinder(0.2, 1)],
    "a boss on a plate with a hole": lambda: [
        trimesh.creation.annulus(0.3, 5, 0.1),
        box([1] * 3, 2, 0, 0.55),
    ],
    "a plate with a loose face on it": lambda: [box([5, 5, 0.1], 0, 0, 0), sheet(0.5, 0.5, 0.05)],
}


@pytest.mark.parametrize("name", WHOLE)
def test_a_part_of_several_bodies_stays_whole(name):
    bodies = WHOLE[name]()
    assert isolated_area(bodies, 1) == pytest.approx(sum(body.area for body in bodies), rel=1e-4)


@pytest.mark.slow
def test_such_files_as_queries_and_in_the_index(model, tmp_path):
    parts = shutil.copytree(CASES / "parts", tmp_path / "parts")
    with build_index(parts, tmp_path / "index", model=model, settings=SETTINGS) as index:
        for query in QUERIES:
            kind, name = query.removesuffix(".obj").split("/")
            hit = index.search(CASES / query)[0]
            assert (hit.path, hit.copy) == (f"{name}.off", kind == "speck")
            assert index.query(CASES / query).size == pytest.approx(hit.size, rel=0.01)
    assert "the part is 16.67% of" in hert("search", tmp_path / "index", CASES / "plate/bolt.obj").stdout

    for kind in ("speck", "ground", "plate"):
        shutil.copytree(CASES / kind, parts / kind)
    with build_index(parts, tmp_path / "index") as index:
        hits = index.search(parts / "bolt.off", k=4)
        assert {hit.path: hit.copy for hit in hits} == {
            "bolt.off": True,
            "speck/bolt.obj": True,
            "ground/bolt.obj": False,
            "plate/bolt.obj": False,
        }
        assert index.search(parts / "plate/bolt.obj")[0].path == "plate/bolt.obj"
        assert [[found.path for found in group] for group in index.duplicates()] == [
            [f"{name}.off", f"speck/{name}.obj"] for name in ("bolt", "bracket", "gear")
        ]
        plate, bolt = (index.surface(index.query_of(path)) for path in ("plate/bolt.obj", "bolt.off"))
        assert len(plate.faces) == len(bolt.faces)
