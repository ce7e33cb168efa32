import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from hert.datasets import geometry
from hert.datasets.build import build_catalog
from hert.datasets.demo.generate import CLASSES
from hert.datasets.demo.parts import make_part
from hert.datasets.geometry import share_shape_classes
from hert.datasets.settings import CatalogSettings
from hert.errors import HertError
from hert.preprocessing.mesh import Mesh
from hert.preprocessing.shape_class import ShapeClass, classify
from hert.running.workers import Failure
from hert.storage.entries import Entry
from tests.datasets.trees import FAMILIES, part, save, touch

UNTUNED_SEED = 2718  # the thresholds were chosen on seed 1


def posed(mesh, seed):
    return Mesh(
        Rotation.random(random_state=seed).apply(mesh.vertices * 10.0 ** (seed % 7 - 3)) + 5, mesh.faces
    )


def test_the_rule_agrees_with_the_generator_on_rotated_parts():
    agreed = [
        classify(posed(make_part(family, number, UNTUNED_SEED), 2 * index + number)).name == coarse
        for index, (coarse, family) in enumerate(CLASSES)
        for number in range(2)
    ]
    assert np.mean(agreed) >= 0.9


def slab(thickness):
    return trimesh.creation.box((1, 0.8, thickness))


SHAPES = {
    "cube": (trimesh.creation.box(), "rectangular_prism"),
    "bar": (trimesh.creation.box((50, 1, 1)), "rectangular_prism"),
    "sheet of no thickness": (slab(0), "thin_wall"),
    "ball": (trimesh.creation.icosphere(2), "solid_of_revolution"),
    "washer": (trimesh.creation.annulus(0.5, 1, 0.02), "solid_of_revolution"),
    "pebble": (trimesh.creation.icosphere(2).apply_scale((1, 0.6, 0.3)), "miscellaneous"),
}


@pytest.mark.parametrize("name", SHAPES)
def test_plain_shapes_in_any_pose(name):
    shape, expected = SHAPES[name]
    assert classify(shape) == classify(posed(shape, 1)) == (expected, True)


def test_a_flat_folder_is_labelled_by_the_rule(tmp_path, build):
    for family in FAMILIES:
        for number in range(2):
            save(part(family, number), tmp_path / family / f"{number}.stl")
    (tmp_path / "gear" / "broken.stl").write_text("not a mesh")
    save(slab(0.19), tmp_path / "channel" / "plate or block.stl")
    catalog = build(tmp_path, drop_unclear=True)
    assert catalog.labelling == "the geometric rule, less the objects that are hard to call"
    assert {(e.coarse, e.fine) for e in catalog.entries} == {pair for pair in CLASSES if pair[1] in FAMILIES}
    assert list(catalog.unreadable) == ["gear/broken.stl"]
    assert list(catalog.dropped) == ["channel/plate or block.stl"]


def test_a_shape_class_on_one_side_counts_as_miscellaneous():
    rows = [("a", "train"), ("a", "query"), ("a", "target"), ("b", "train"), ("b", "target"), ("c", "target")]
    entries, merged = share_shape_classes([Entry("", coarse, "", split) for coarse, split in rows])
    assert [e.coarse for e in entries] == ["a"] * 3 + ["miscellaneous"] * 3
    assert merged == ["b", "c"]


def test_the_rule_opens_only_meshes_that_it_has_not_seen(tmp_path, monkeypatch):
    root, opened = tmp_path / "parts", []
    for family in FAMILIES:
        for number in range(2):
            save(part(family, number), root / family / f"{number}.stl")

    def in_this_process(function, paths, workers):
        opened.extend(paths)
        return map(function, paths)

    monkeypatch.setattr(geometry, "isolated_map", in_this_process)
    first = build_catalog(root, None, CatalogSettings(), cache=tmp_path / "cache")
    assert len(opened) == len(first.entries)
    opened.clear()
    save(slab(0.5), root / "gear" / "0.stl")
    again = build_catalog(root, None, CatalogSettings(), cache=tmp_path / "cache")
    assert opened == [root / "gear" / "0.stl"]
    assert again == build_catalog(root, None, CatalogSettings()) != first


def test_the_cache_follows_the_rules_version_and_forgets_faults_of_the_machine(tmp_path, monkeypatch):
    root, opened, failing = tmp_path / "parts", [], ["b/1.stl"]
    for path in ("a/0.stl", "a/1.stl", "b/0.stl", "b/1.stl"):
        (touch(root, [path]) / path).write_text(path)

    def answers(function, paths, workers):
        for path in (path.relative_to(root).as_posix() for path in paths):
            opened.append(path)
            yield Failure("killed", of_machine=True) if path in failing else ShapeClass("thin_wall", True)

    def newly_opened():
        opened.clear()
        assert not build_catalog(root, None, CatalogSettings(), cache=tmp_path / "cache").unreadable
        return opened

    monkeypatch.setattr(geometry, "isolated_map", answers)
    with pytest.raises(HertError, match=r"b/1\.stl: killed"):
        newly_opened()
    failing.clear()
    assert newly_opened() == ["b/1.stl"]
    assert newly_opened() == []
    monkeypatch.setattr(geometry, "SHAPE_RULE_VERSION", geometry.SHAPE_RULE_VERSION + 1)
    assert len(newly_opened()) == 4
