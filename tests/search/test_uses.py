"""Where a part is used, from real files through a real index."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from hert import build_index
from hert.datasets.demo.solids import disc
from hert.search.sameness.arrangements import count_arrangements
from tests.preprocessing.solid_shapes import (
    BRACKET,
    CUBE,
    PIN,
    bracket,
    mesh_of,
    moved,
    place,
    sides_of,
    together,
)
from tests.search.assemblies import SAVERS, save_glb, save_step, save_stl
from tests.search.small import SETTINGS, hert

ONCE = [place()]
RING = mesh_of(disc(9, 3) - disc(7, 3))
WHEEL = [("Ring", RING, ONCE), ("Pin", PIN, [place(4), place(-2, 3.5), place(-2, -3.5)])]
PATCHES = together(CUBE, *(moved(side, 0, 0, 12 + n) for n, side in enumerate(sides_of(BRACKET))))


def row(count, y=0):
    return [place(70 * n, y, seed=n) for n in range(count)]


def wheels(places):
    return [(name, mesh, [outer @ inner for outer in places for inner in own]) for name, mesh, own in WHEEL]


@pytest.fixture(scope="module")
def shop(warm_worker, tmp_path_factory, model):
    root = tmp_path_factory.mktemp("shop")
    (parts := root / "parts").mkdir()
    save_glb(parts / "three.glb", [("Bracket", BRACKET, row(3)), ("Cube", CUBE, row(1, 90))])
    save_step(parts / "two.step", [("Angle 40", BRACKET, row(2)), ("Cube", CUBE, row(4, 90))])
    save_stl(parts / "plate.stl", [("", BRACKET, row(4))])
    save_stl(parts / "patches.stl", [("", PATCHES, [place(), place(200), place(400)])])
    SAVERS["objects.obj"](parts / "bracket.obj", [("", bracket(64), ONCE)])
    others = [place(scale=2), place(200, scale=[-1, 1, 1])]
    save_glb(parts / "others.glb", [("Bracket", BRACKET, others), ("Cube", CUBE, row(1, 190))])
    SAVERS["build.3mf"](parts / "cart.3mf", [*wheels(row(2)), ("Pin", PIN, row(1, 90))])
    save_glb(parts / "kit.glb", [("Ring", RING, ONCE), ("Pin", PIN, row(3, 50))])
    with build_index(parts, root / "index", model=model, settings=SETTINGS) as index:
        yield index


def counts(uses):
    return {use.path: use.count for use in uses}


@pytest.mark.slow
def test_the_command_counts_a_part_in_every_format(shop, tmp_path):
    save_stl(part := tmp_path / "part.stl", [("", bracket(40), [place(5, seed=9)])])
    answer = json.loads(hert("where-used", shop.folder, part, "--json").stdout)
    assert answer["query"] == str(part)
    found = [(use["path"], use["count"]) for use in answer["results"]]
    assert found == [("plate.stl", 4), ("three.glb", 3), ("two.step", 2), ("bracket.obj", 1)]
    assert "2 x  two.step  (Angle 40)" in hert("where-used", shop.folder, "bracket.obj").stdout
    assert "no file" in hert("where-used", shop.folder, part, "--unit", "in").stdout
    assert "error" in json.loads(hert("where-used", shop.folder, "absent.stl", "--json", status=1).stdout)


@pytest.mark.slow
def test_a_body_of_the_index_is_a_query(shop):
    assert counts(shop.where_used(shop.query_of("two.step", 2))) == {
        "two.step": 4,
        "three.glb": 1,
        "others.glb": 1,
    }


@pytest.mark.slow
def test_a_subassembly_is_found_only_where_its_bodies_stand_together(shop, tmp_path):
    save_stl(tmp_path / "wheel.stl", wheels([place(3, seed=7)]))
    assert counts(shop.where_used(tmp_path / "wheel.stl")) == {"cart.3mf": 2}
    assert counts(shop.where_used(shop.query(tmp_path / "wheel.stl"))) == {"cart.3mf": 2}
    assert counts(shop.where_used((PIN.vertices, PIN.faces))) == {"cart.3mf": 7, "kit.glb": 3}
    assert counts(shop.where_used(shop.query_of("kit.glb"))) == {"kit.glb": 1}


@pytest.mark.slow
def test_a_plate_of_a_model_without_bodies_counts_its_copies(shop):
    assert counts(shop.where_used((PATCHES.vertices, PATCHES.faces))) == {"patches.stl": 3}


@pytest.mark.slow
def test_search_finds_a_body_and_names_its_assembly(shop):
    hits = {hit.path: hit for hit in shop.search((CUBE.vertices, CUBE.faces), 3)}
    assert (hits["two.step"].name, hits["two.step"].count, hits["two.step"].copy) == ("Cube", 4, True)
    alike = mesh_of(disc(9, 3.3) - disc(6.9, 3.3))
    assert {(hit.path, hit.name) for hit in shop.search((alike.vertices, alike.faces), 2)} == {
        ("cart.3mf", "Ring"),
        ("kit.glb", "Ring"),
    }


def test_an_index_without_bodies_says_so(tmp_path):
    old = shutil.copytree(Path(__file__).parents[1] / "formats/v1/index", tmp_path / "index")
    assert "run `hert index`" in hert("where-used", old, "any.stl", status=1).output


@pytest.mark.parametrize(
    "wanted", [[[0, 0, 0], [0, 0, 0]], [[0, 0, 0], [0, 0, 2], [0, 0, 5]], np.eye(4, 3) * [1, 2, 3]]
)
def test_arrangements_are_counted_in_any_pose(wanted):
    wanted = np.array(wanted, float)
    places = [*row(3), place(500, scale=[-1, 1, 1]), place(600, scale=2)]
    centres = np.concatenate([wanted @ each[:3, :3].T + each[:3, 3] for each in places])
    options = [set(range(point, len(centres), len(wanted))) for point in range(len(wanted))]
    # A mirror changes only the third, and a scale all but the first.
    assert count_arrangements(wanted, centres, options, 0.01) == 7 - len(wanted)


@pytest.mark.slow
def test_real_parts_are_found_in_their_real_assemblies(shared_data, tmp_path, model):
    with build_index(shared_data / "formats/s1-c5-214", tmp_path, model=model, settings=SETTINGS) as index:
        turbine = counts(index.where_used(index.query_of("TAIL_TURBINE.stp")))
        assert turbine == {"s1-c5-214.stp": 2, "TAIL.stp": 2, "TAIL_TURBINE.stp": 1}
        assert counts(index.where_used(index.query_of("FOOT.stp"))) == {"s1-c5-214.stp": 2, "FOOT.stp": 1}
