import json

import numpy as np
import pytest
import trimesh
from PIL import Image

import hert
from hert.running.workers import Workers
from hert.search.sameness import pairs
from tests.matching.parts import bracket, mesh_of, posed, rod
from tests.search.small import HOSTILE, truncated_stl
from tests.search.small import hert as run

pytestmark = pytest.mark.slow


def saved(path, solid, scale=1):
    mesh = posed(mesh_of(solid), 0, scale)
    trimesh.Trimesh(mesh.vertices, mesh.faces).export(path)
    return path


def test_units_are_respected(tmp_path):
    inches, metres = (
        saved(tmp_path / "a.stl", bracket(24), 1 / 25.4),
        saved(tmp_path / "b.glb", bracket(), 0.001),
    )
    found = json.loads(run("compare", inches, metres, "--json").stdout)
    assert found["relation"] == "scaled" and found["scale"] == pytest.approx(25.4, rel=1e-4)
    assert np.shape(found["transform"]) == (4, 4)
    assert "\nidentical: deviation up to 0.0" in run("compare", inches, metres, "--unit", "in").stdout
    assert "\ndifferent" in run("compare", inches, metres, "--unit", "in", "--tolerance", 0.001).stdout


def test_the_listing_and_the_picture_show_one_more_hole(tmp_path):
    plain = saved(tmp_path / "a.obj", bracket(24))
    holed = saved(tmp_path / HOSTILE, bracket(64) - rod(2, 6, at=(45, 10, -1)))
    listed = run("compare", plain, holed, "--picture", picture := tmp_path / "both.png").stdout
    assert listed.splitlines()[-1].split()[:2] == ["1", "removed"]
    red, _, blue = np.asarray(Image.open(picture), int)[100:].transpose(2, 0, 1)
    assert 200 < np.count_nonzero(red - blue > 100) < 5000 and not (blue - red > 100).any()


def test_meshes_in_memory():
    box = trimesh.creation.box((1, 2, 3))
    assert hert.compare(box, (2 * box.vertices, box.faces)).scale == 2
    with pytest.raises(hert.HertError, match="the mesh: no face has any area"):
        hert.compare(box, (0 * box.vertices, box.faces))


def test_a_broken_file_is_named_with_its_cause(tmp_path):
    sound, broken = saved(tmp_path / "a.stl", bracket()), tmp_path / "broken.stl"
    broken.write_bytes(truncated_stl())
    for path in broken, tmp_path / "absent.stl", tmp_path:
        (line,) = run("compare", sound, path, status=1).output.splitlines()
        assert line.startswith(f"Error: {path}: ")


def test_a_file_that_hangs_its_reader(tmp_path, monkeypatch):
    with Workers(1, timeout=1) as workers:
        monkeypatch.setattr(pairs, "_workers", lambda: workers)
        monkeypatch.setattr(pairs, "_read", lambda path: sum(range(10**12)))
        with pytest.raises(hert.HertError, match=r"a\.stl: not finished after 1 s"):
            hert.compare(tmp_path / "a.stl", tmp_path / "b.stl")
