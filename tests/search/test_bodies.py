"""A file's distinct bodies, with their names and counts."""

import numpy as np
import pytest
from OCP.BRepAlgoAPI import BRepAlgoAPI_Cut
from OCP.BRepPrimAPI import BRepPrimAPI_MakeBox
from OCP.gp import gp_Pnt

from hert.datasets.demo.solids import block, disc
from hert.preprocessing.axes import natural_extents
from hert.preprocessing.mesh import Mesh
from hert.preprocessing.reading import read_mesh
from hert.search.encoding.bodies import read_contents
from tests.preprocessing.solid_shapes import (
    BRACKET,
    CUBE,
    HOLLOW,
    PIN,
    bracket,
    cracked,
    flipped,
    mesh_of,
    moved,
    place,
    shuffled,
    sides_of,
    together,
)
from tests.search.assemblies import SAVERS, save_glb, save_step

PINS = [place(60 + 30 * n, seed=n) for n in range(3)]
MACHINE = [("Träger 7", BRACKET, [place(), place(0, 80, seed=5)]), ("Pin", PIN, PINS)]


def bodies(*meshes):
    whole = together(*meshes)
    return read_contents((whole.vertices, whole.faces)).bodies


def counts(found):
    return [body.count for body in found]


@pytest.fixture
def glb(tmp_path):
    def contents(*parts):
        save_glb(tmp_path / "scene.glb", parts)
        return read_contents(tmp_path / "scene.glb")

    return contents


@pytest.mark.parametrize("name", SAVERS)
def test_each_format_gives_names_counts_and_sizes(tmp_path, name):
    SAVERS[name](tmp_path / name, MACHINE)
    found, unit = read_contents(tmp_path / name), 0.001 if name.endswith("glb") else 1
    assert np.array_equal(found.whole.vertices, read_mesh(tmp_path / name).vertices)
    assert found.name == ("Machine" if name.endswith("step") else "")
    assert [body.name for body in found.bodies] == (["", ""] if "binary" in name else ["Träger 7", "Pin"])
    assert counts(found.bodies) == [2, 3]
    assert all(body.worth_embedding for body in found.bodies)
    pin = found.bodies[1]
    assert natural_extents(pin.mesh) / unit == pytest.approx([12, 4, 4], rel=0.01)
    assert pin.centres / unit == pytest.approx(np.array(PINS)[:, :3] @ [0, 0, 6, 1], abs=1e-3)
    assert found.volume == pytest.approx(sum(body.count * body.volume for body in found.bodies))
    assert pin.volume / unit**3 == pytest.approx(disc(2, 12, sides=32).volume(), rel=1e-4)


def test_counts_multiply_through_subassemblies(tmp_path):
    row = [("Cube", CUBE, [place(0), place(10), place(20)])]
    save_step(tmp_path / "a.step", [("Row", row, [place(), place(0, 10)])])
    assert [(body.name, body.count) for body in read_contents(tmp_path / "a.step").bodies] == [("Cube", 6)]


def test_a_step_solid_with_a_cavity_is_one_named_body(tmp_path):
    boxes = BRepPrimAPI_MakeBox(3, 3, 3).Shape(), BRepPrimAPI_MakeBox(gp_Pnt(1, 1, 1), 1, 1, 1).Shape()
    save_step(tmp_path / "a.step", BRepAlgoAPI_Cut(*boxes).Shape(), name="Float 3'' ø")
    found = read_contents(tmp_path / "a.step")
    assert (found.name, found.bodies, found.volume) == ("Float 3'' ø", [], pytest.approx(26))


@pytest.mark.parametrize(
    "mesh",
    [
        HOLLOW,
        cracked(BRACKET),
        together(HOLLOW, flipped(HOLLOW)),
        together(CUBE, moved(sides_of(CUBE)[0], 9, scale=0.01)),
    ],
    ids=["cavity", "cracks", "double-sided", "scrap"],
)
def test_one_body_has_no_separate_bodies(mesh):
    assert bodies(mesh) == []


def test_a_part_in_primitives_or_in_nodes_is_one_part(glb):
    assert counts(glb(("Bracket", sides_of(BRACKET), PINS)).bodies) == [3]
    sides = [("Side", side, [place(), place(0, 80, seed=1)]) for side in sides_of(BRACKET)]
    assert counts(glb(*sides, ("Pin", PIN, PINS)).bodies) == [2, 3]
    assert glb(*((name, side, places[:1]) for name, side, places in sides)).bodies == []


def test_copies_with_other_triangles_are_one_body():
    found = bodies(
        BRACKET, moved(shuffled(BRACKET), 100, seed=1), moved(bracket(64), 200, seed=2), moved(PIN, 300)
    )
    assert counts(found) == [3, 1]
    expected = [
        bodies(BRACKET, moved(PIN, 300))[0].centres[0] @ place(x, seed=s)[:3, :3].T + [x, 0, 0]
        for x, s in ((0, None), (100, 1), (200, 2))
    ]
    assert np.sort(found[0].centres, axis=0) == pytest.approx(np.sort(expected, axis=0), abs=0.02)


def test_scaled_and_mirrored_instances_are_other_bodies(glb):
    mirror = {"scale": [-1, 1, 1]}
    places = [
        place(),
        place(100, seed=1),
        place(200, scale=2),
        place(300, **mirror),
        place(400, seed=2, **mirror),
    ]
    found = glb(("Bracket", BRACKET, places), ("Pin", PIN, [place(0, 50), place(0, 70, **mirror)])).bodies
    assert counts(found) == [1, 2, 2, 2]  # a pin is its own mirror image
    assert found[0].volume == pytest.approx(8 * found[1].volume)


def test_a_flattened_instance_does_not_stop_the_reading(glb):
    assert glb(("Cube", CUBE, [place(x, scale=[1, 1, 0]) for x in (0, 20)])).whole.extents[2] == 0


@pytest.mark.parametrize("shift", [(10, 0, 0), (10, 10, 0), (10, 10, 10), (10, 3, 0)])
@pytest.mark.parametrize("turn", [lambda mesh: mesh, flipped])
def test_touching_cubes_come_apart(shift, turn):
    found = bodies(turn(moved(together(CUBE, moved(CUBE, *shift)), seed=3)))
    assert [(body.count, body.volume) for body in found] == [(2, pytest.approx(1000))]


def test_a_pin_comes_out_of_a_hole_with_the_same_vertices():
    pin = disc(1, 4, sides=16)
    plate = block(90, 90, 4) - pin
    found = bodies(mesh_of(plate), mesh_of(pin))
    assert [body.volume for body in found] == pytest.approx([plate.volume(), pin.volume()])


def test_a_model_drawn_in_patches_or_in_overlapping_solids_stays_whole():
    assert bodies(CUBE, *(moved(side, 50 * n) for n, side in enumerate(sides_of(BRACKET), 1))) == []
    cubes = [moved(CUBE, scale=1 + n / 100) for n in range(40)]
    assert bodies(*(moved(cube, 6 * n, n, n) for n, cube in enumerate(cubes))) == []
    assert len(bodies(*(moved(cube, 20 * n) for n, cube in enumerate(cubes)))) == 40


def test_the_solids_of_models_that_stay_whole_are_no_bodies(glb):
    model = together(PIN, *(moved(side, 50 * n) for n, side in enumerate(sides_of(BRACKET), 1)))
    found = glb(("Small", model, [place()]), ("Large", moved(model, 0, 99, scale=2), [place()])).bodies
    assert [body.name for body in found] == ["Large", "Small"]


def test_only_likely_parts_are_embedded(glb):
    found = glb(*MACHINE, ("Block", CUBE, [place(0, -50)])).bodies
    assert [body.worth_embedding for body in found] == [True, False, True]
    assert not any(body.worth_embedding for body in bodies(BRACKET, moved(BRACKET, 1, 1, 5, scale=0.9)))
    assert not glb(("Pin", PIN, PINS)).bodies[0].worth_embedding  # the file itself stands for one copy


def test_names_are_one_short_line(glb):
    name = glb(("a\n\x1b[2J\ud800b" + "c" * 999, CUBE, [place()])).name
    assert name.startswith("a [2J bccc")
    assert len(name) <= 200


def test_an_open_part_is_a_body_without_a_volume():
    cup = Mesh(PIN.vertices, PIN.faces[PIN.vertices[PIN.faces][:, :, 2].min(axis=1) == 0])
    assert np.isnan([body.volume for body in bodies(BRACKET, moved(cup, 30))]).tolist() == [False, True]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("as1_pe_203.igs", [1, 2, 1, 6, 8]),
        ("cube_gears_prod_req.3mf", [1, 4, 4, 8]),
        ("s1-c5-214/s1-c5-214.stp", [1, 1, 1, 1, 2, 1, 4]),
        ("featuretype.3MF", []),
        ("conical-surface.step", []),
    ],
)
def test_real_assemblies_give_their_true_counts(shared_data, path, expected):
    assert counts(read_contents(shared_data / "formats" / path).bodies) == expected
