"""Parts of the FreeCAD library, each as STEP and as its author's STL export."""

import json
import tarfile

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st

from hert.matching import compare
from hert.preprocessing.formats import unit_of
from hert.preprocessing.mesh import Mesh
from hert.preprocessing.reading import read_mesh
from tests.matching.parts import posed, with_feature

PARTS = 24
numbers, seeds = st.integers(0, PARTS - 1), st.integers(0, 10_000)


@pytest.fixture(scope="module")
def pairs(shared_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("freecad")
    with tarfile.open(shared_data / "freecad-parts.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    listing = next(folder.rglob("pairs.json"))
    same = json.loads(listing.read_text(encoding="utf-8"))["same"]
    return [[read_mesh(listing.parent / name) for name in pair] for pair in same[::10][:PARTS]]


def test_each_is_identical_to_its_export(pairs):
    found = [compare(step, posed(stl, seed)).relation for seed, (step, stl) in enumerate(pairs)]
    assert found == ["identical"] * PARTS


@given(numbers, seeds, st.booleans(), st.sampled_from([".stl", ".obj", ".ply", ".off", ".glb"]))
@settings(max_examples=25)
def test_any_pose_tessellation_and_format_is_identical(pairs, tmp_path_factory, number, seed, split, suffix):
    step, stl = pairs[number]
    path, unit = tmp_path_factory.mktemp("copy") / f"copy{suffix}", 1000 if unit_of(suffix) == "m" else 1
    copy = trimesh.Trimesh(*vars(posed(stl, seed, 1 / unit)).values(), process=False)
    (copy.subdivide() if split else copy).export(path)
    read = read_mesh(path)
    assert compare(step, Mesh(unit * read.vertices, read.faces)).relation == "identical"


@given(numbers, seeds, st.floats(0.01, 0.9) | st.floats(1.1, 100))
@settings(max_examples=20)
def test_a_scaled_copy_is_called_so(pairs, number, seed, scale):
    step, stl = pairs[number]
    found = compare(step, posed(stl, seed, scale))
    assert found.relation == "scaled" and found.scale == pytest.approx(scale, rel=0.005)


def test_a_mirror_image_is_called_so_unless_the_part_is_symmetric(pairs):
    """Two bosses at random places take away any symmetry."""
    relations = []
    for seed, (step, stl) in enumerate(pairs):
        found = compare(step, posed(stl, seed, -1))
        assert (np.linalg.det(found.transform) < 0) == (found.relation == "mirrored")
        assert found.relation in ("identical", "mirrored")
        if (once := with_feature(stl, seed, True)) and (twice := with_feature(once[0], seed + 99, True)):
            relations.append(compare(twice[0], posed(twice[0], seed, -1)).relation)
    assert set(relations) == {"mirrored"}


@given(numbers, seeds, st.booleans())
@settings(max_examples=25)
def test_a_small_hole_or_boss_is_different_and_found(pairs, number, seed, boss):
    step, stl = pairs[number]
    if changed := with_feature(stl, seed, boss):
        found = compare(changed[0], posed(step, seed))  # so that the places are in known axes
        assert found.relation == "different"
        nearest = min(found.regions, key=lambda region: np.linalg.norm(region.centre - changed[1]))
        assert nearest.kind == ("removed" if boss else "added")
        assert np.linalg.norm(nearest.centre - changed[1]) < stl.extents.max() / 30
