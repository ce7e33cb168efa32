import shutil

import numpy as np
import pytest
import trimesh

from hert.datasets.demo import generate
from hert.datasets.demo.parts import make_part
from hert.datasets.fetch import fetch
from hert.datasets.settings import CatalogSettings
from hert.preprocessing.reading import read_mesh

BOLT = "solid_of_revolution/bolt/bolt_00{}.stl"


def demo(root, **settings):
    fetch("demo", root, CatalogSettings(**{"demo_parts": 18, "demo_classes": 6, **settings}))
    return {file.relative_to(root).as_posix(): file.read_bytes() for file in root.rglob("*.stl")}


@pytest.mark.slow
def test_the_default_set(tmp_path, build):
    fetch("demo", tmp_path, CatalogSettings())
    entries = build(tmp_path, "demo").entries
    assert (len(entries), len({e.fine for e in entries}), len({e.coarse for e in entries})) == (210, 21, 3)
    for entry in entries[::7]:
        vertices = read_mesh(tmp_path / entry.path).vertices
        assert vertices[:, 2].min() == 0
        assert 15 < np.ptp(vertices, axis=0).max() < 320


@pytest.mark.parametrize("family", [family for _, family in generate.CLASSES])
def test_each_part_is_one_closed_body(family):
    for number in range(10):
        mesh = make_part(family, number, seed=0)
        part = trimesh.Trimesh(mesh.vertices, mesh.faces, process=False)
        assert part.is_volume
        assert part.body_count == 1


def test_the_smallest_sets_are_valid_and_repeat(tmp_path, build, counts):
    assert demo(tmp_path / "a") == demo(tmp_path / "b")
    assert counts(build(tmp_path / "a", "demo").entries) == (9, 3, 6)
    demo(tmp_path / "a", demo_parts=12)
    assert counts(build(tmp_path / "a", "demo").entries) == (6, 3, 3)


def test_an_interrupted_run_is_completed(tmp_path, monkeypatch):
    whole, make = demo(tmp_path / "whole"), generate._stl_body

    def interrupted(family, number, seed):
        if number == 1:
            raise KeyboardInterrupt
        return make(family, number, seed)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(generate, "_stl_body", interrupted)
        demo(tmp_path / "broken")
    written = (tmp_path / "broken" / BOLT.format(0)).stat()
    assert demo(tmp_path / "broken") == whole
    assert (tmp_path / "broken" / BOLT.format(0)).stat().st_mtime_ns == written.st_mtime_ns


def test_new_settings_replace_our_files_and_keep_the_users(tmp_path):
    first = demo(tmp_path / "used", demo_parts=24)
    for target in (BOLT.format(1), BOLT.format(9)):  # one replaced, one added
        shutil.copy(tmp_path / "used" / BOLT.format(0), tmp_path / "used" / target)
    fresh = demo(tmp_path / "fresh", demo_seed=1)
    assert fresh[BOLT.format(0)][80:] != first[BOLT.format(0)][80:]
    users = dict.fromkeys([BOLT.format(1), BOLT.format(9)], first[BOLT.format(0)])
    assert demo(tmp_path / "used", demo_seed=1) == fresh | users
