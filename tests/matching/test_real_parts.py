"""Parts of the FreeCAD library, each as STEP and as its author's STL export."""

import json
import tarfile

import numpy as np
import pytest
import trimesh

from hert.matching import compare
from hert.preprocessing.formats import unit_of
from hert.preprocessing.mesh import Mesh
from hert.preprocessing.reading import read_mesh
from tests.matching.parts import posed, with_feature

PARTS = 24
FORMATS = (".stl", ".obj", ".ply", ".off", ".glb")


@pytest.fixture(scope="module")
def pairs(shared_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("freecad")
    with tarfile.open(shared_data / "freecad-parts.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    listing = next(folder.rglob("pairs.json"))
    same = json.loads(listing.read_text(encoding="utf-8"))["same"]
    return [[read_mesh(listing.parent / name) for name in pair] for pair in same[::10][:PARTS]]


@pytest.mark.parametrize("seed", range(PARTS))
def test_any_pose_tessellation_and_format_is_identical(pairs, tmp_path, seed):
    (step, stl), path = pairs[seed], tmp_path / f"copy{FORMATS[seed % len(FORMATS)]}"
    unit = 1000 if unit_of(path.name) == "m" else 1
    copy = trimesh.Trimesh(**vars(posed(stl, seed, 1 / unit)), process=False)
    (copy.subdivide() if seed % 2 else copy).export(path)
    read = read_mesh(path)
    assert compare(step, Mesh(unit * read.vertices, read.faces)).relation == "identical"


def test_a_scaled_copy_is_called_so(pairs):
    for seed, (step, stl) in enumerate(pairs):
        found = compare(step, posed(stl, seed, scale := 10 ** np.random.default_rng(seed).uniform(-2, 2)))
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


@pytest.mark.parametrize("boss", [False, True])
def test_a_small_hole_or_boss_is_different_and_found(pairs, boss):
    for seed, (step, stl) in enumerate(pairs):
        if changed := with_feature(stl, seed, boss):
            mesh, place = changed
            found = compare(mesh, posed(step, seed))  # so that the regions are in the axes of `place`
            assert found.relation == "different"
            assert found.regions[0].kind == ("removed" if boss else "added")
            assert np.linalg.norm(found.regions[0].centre - place) < stl.extents.max() / 30
