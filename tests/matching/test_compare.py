import json
import pickle

import numpy as np
import pytest
from manifold3d import CrossSection, Manifold

from hert.errors import HertError
from hert.matching import compare, invariants
from hert.matching.prepared import Prepared
from hert.matching.regions import ADDED, REMOVED
from hert.matching.relation import relate
from hert.preprocessing.mesh import Mesh
from hert.preprocessing.motion import moved
from tests.matching.parts import bolt, bracket, gear, mesh_of, plate, posed, rod, screw

CUBE = Manifold.cube((30, 30, 30), center=True)
HOLE = rod(2, 6, at=(45, 10, -1))


def ball(sides):
    return Manifold.sphere(20, sides).rotate((sides, 2 * sides, 0))


def roof(height):
    return CrossSection([[(0, 0), (100, 0), (100, height), (50, height + 9), (0, height)]]).extrude(30)


def relation(a, b, seed=0, scale=1, tolerance=None):
    a, b = (mesh_of(part) if isinstance(part, Manifold) else part for part in (a, b))
    match = relate(Prepared(posed(a, seed + 100)), Prepared(posed(b, seed, scale)), tolerance)
    return match.relation if match else "different"


# Each by the number of sides of its circles.
SHAPES = {
    "bracket": bracket,
    "bolt": lambda sides: bolt(sides=sides),
    "thread": screw,
    "thin disc": lambda sides: rod(100, 1, sides),
    "thin tube": lambda sides: rod(100, 200, sides) - rod(99, 200, sides),
    "rod with equal spreads": lambda sides: rod(20, 17.3, sides),
    "ball": ball,
    "square plate with a pinhole": lambda sides: plate(3.2, sides, 80) - rod(1, 9, sides, (5, 9, -4)),
    "gear with a pinhole": lambda sides: gear(70, sides) - rod(1.5, 10, sides, (20, 3, -1)),
    "cube with a pinhole": lambda sides: CUBE - rod(1.5, 9, sides, (7, 3, 12)),
    "ball with a pinhole": lambda sides: ball(sides) - rod(2, 9, sides, (0, 0, 15)),
    "shaft with a pinhole": lambda sides: (
        rod(20, 99, sides) - rod(1, 3, sides, (-30, 0, 8)).rotate((0, 90, 17))
    ),
}


@pytest.mark.parametrize("name", SHAPES)
def test_any_pose_and_tessellation_is_identical(name):
    coarse, fine = mesh_of(SHAPES[name](24)), mesh_of(SHAPES[name](40 if name == "thread" else 64))
    assert [relation(coarse, fine, seed) for seed in range(3)] == ["identical"] * 3
    assert np.abs(invariants(coarse) - invariants(posed(fine, 0, -3))).max() < 0.02


DIFFERENT = {
    "one more hole": (bracket(24), bracket(64) - HOLE),
    "a pinhole": (bracket(24), bracket(64) - rod(0.5, 6, at=(45, 10, -1))),
    "larger holes": (plate(3.2), plate(4.3)),
    "slightly larger holes": (plate(3.2, 24), plate(3.4, 64)),
    "one more tooth": (gear(70), gear(71)),
    "a longer bolt": (bolt(4, 20), bolt(4, 20.1)),
    "a thicker bolt": (bolt(4, 20), bolt(5, 20)),
    "a thicker disc with a coarse rim": (rod(100, 1, 24), rod(100, 1.2, 64)),
    "a hole within a coarse ball's chord error": (ball(16), ball(64) - rod(1, 9, at=(0, 0, 19))),
    "an octagon": (rod(20, 50, 8), rod(20, 50, 64)),
    "a shallow bend that is no curve": (roof(20), roof(20.5)),
    "a closed cavity": (CUBE, CUBE - Manifold.cube((2, 2, 2))),
}


@pytest.mark.parametrize("name", DIFFERENT)
def test_a_small_change_is_different(name):
    a, b = DIFFERENT[name]
    assert relation(a, b) == relation(b, a, seed=1) == "different"


@pytest.mark.parametrize(
    ("scale", "expected"), [(1, "identical"), (1.01, "scaled"), (-1, "mirrored"), (-25.4, "mirrored")]
)
def test_the_scale_and_the_transform(scale, expected):
    a = posed(mesh_of(bracket()), 1)
    b = posed(a, 2, scale)
    found = compare(a, b)
    assert (found.relation, found.regions) == (expected, [])
    assert found.scale == pytest.approx(abs(scale), rel=1e-5) and found.max_deviation < 1e-3
    gaps = np.linalg.norm(moved(b.vertices, found.transform)[:, None] - a.vertices, axis=2)
    assert gaps.min(axis=1).max() < 1e-3


def test_only_a_part_without_a_plane_of_symmetry_is_mirrored():
    assert relation(plate(sides=20), plate(), scale=-1) == "identical"
    assert relation(bolt(sides=15), bolt(), scale=-3) == "scaled"
    assert relation(screw(16), screw(24), scale=-1) == "mirrored"


def test_regions_say_what_was_added_and_removed_and_where():
    changed = bracket(64) - HOLE + rod(3, 6.5, at=(20, 10, 0))
    found = compare(mesh_of(bracket(24)), posed(mesh_of(changed), 0))
    regions = {region.kind: region for region in found.regions}
    assert (found.relation, len(found.regions)) == ("different", 2)
    assert regions["removed"].centre == pytest.approx((45, 10, 2), abs=0.1)
    assert regions["removed"].size == pytest.approx((2, 2, 4), abs=0.2)
    assert regions["added"].centre == pytest.approx((20, 10, 5.25), abs=0.1)
    assert found.max_deviation == pytest.approx(2.5, abs=0.01) and 0 < found.mean_deviation < 0.02
    for surface in pickle.loads(pickle.dumps(found)).surfaces:
        centres = surface.triangles.mean(axis=1)
        assert np.abs(centres[surface.marks == REMOVED, :2] - (45, 10)).max() < 1.1
        assert np.abs(centres[surface.marks == ADDED, :2] - (20, 10)).max() < 1.6
        assert (np.sign(surface.deviations) == np.array([0, 1, -1])[surface.marks]).all()
    assert json.loads(json.dumps(found.as_json(), allow_nan=False))["regions"][0]["kind"] in regions


def test_different_parts_are_aligned_by_what_they_share():
    (tip,) = compare(mesh_of(bolt()), posed(mesh_of(bolt(4, 30)), 0)).regions
    assert tip.kind == "added" and tip.size[2] == pytest.approx(10, abs=0.5)
    keyed = gear(70) - Manifold.cube((3, 3, 10)).translate((4, -1.5, -1))
    (hole,) = compare(mesh_of(keyed), posed(mesh_of(keyed - rod(2, 10, at=(9, 20, -1))), 0)).regions
    assert np.abs(hole.centre) == pytest.approx((9, 20, 4), abs=0.1)


def test_a_tolerance_replaces_the_default():
    assert relation(plate(3.2), plate(4.3), tolerance=0.6) == "identical"
    assert relation(plate(3.2), plate(4.3), tolerance=0.5) == "different"
    assert relation(bracket(24), bracket(64), tolerance=0.01) == "different"
    assert relation(bracket(), bracket(), tolerance=0) == "identical"
    with pytest.raises(HertError, match="tolerance is nan"):
        compare(mesh_of(CUBE), mesh_of(CUBE), np.nan)


def test_flipped_doubled_split_and_touching_faces_do_not_count():
    mesh, fine = mesh_of(bracket(16)), mesh_of(bracket(64))
    flipped = np.where(
        np.random.default_rng(0).random((len(mesh.faces), 1)) < 0.5, mesh.faces, mesh.faces[:, ::-1]
    )
    messy = Mesh(mesh.vertices, np.vstack([flipped, mesh.faces, [[0, 0, 1]]]))
    assert compare(messy, posed(fine, 0)).relation == "identical"
    assert relation(bracket(16).refine(3), fine) == "identical"
    boss = mesh_of(rod(6, 5, at=(3, 4, 15)))
    cube = mesh_of(CUBE)
    touching = Mesh(np.vstack([cube.vertices, boss.vertices]), np.vstack([cube.faces, boss.faces + 8]))
    assert relation(touching, CUBE + rod(6, 5, at=(3, 4, 15))) == "identical"


def test_open_sheets():
    def sheet(solid):
        mesh = mesh_of(solid)
        return Mesh(mesh.vertices, mesh.faces[(mesh.vertices[mesh.faces, 2] == 0).all(axis=1)])

    assert relation(sheet(bracket(24)), sheet(bracket(64))) == "identical"
    holed = sheet(bracket(64) - rod(0.5, 6, at=(45, 10, -1)))
    (hole,) = compare(posed(sheet(bracket(24)), 0), posed(holed, 1)).regions
    assert hole.kind == "removed" and max(hole.size) < 0.7
    triangle = Mesh(np.eye(3), np.array([[0, 1, 2]]))
    assert relation(triangle, triangle) == "identical"
    assert (
        compare(triangle, mesh_of(CUBE)).relation
        == compare(mesh_of(ball(8)), triangle).relation
        == "different"
    )


@pytest.mark.parametrize(
    ("scale", "offset", "decimals"), [(1, 0, 3), (1, 3000, 2), (1e-3, 0, 8), (1e3, 0, 1)]
)
def test_rounded_coordinates_at_any_size_and_place(scale, offset, decimals):
    def saved(solid, seed):
        mesh = posed(mesh_of(solid), seed, scale)
        return Mesh((mesh.vertices + offset).round(decimals), mesh.faces)

    assert compare(saved(bracket(24), 0), saved(bracket(64), 1)).relation == "identical"
    assert relate(Prepared(saved(bracket(24), 0)), Prepared(saved(bracket(64) - HOLE, 1))) is None
