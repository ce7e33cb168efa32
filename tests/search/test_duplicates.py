"""Copies in a search, and groups of duplicates, are verified surface against surface."""

import csv
import json
import pickle
import shutil
from dataclasses import replace

import numpy as np
import pytest
import trimesh

import hert
from benchmarks.made_up import store_shapes
from hert.search.sameness import verdicts
from hert.search.sameness.copies import copies_of, identical_rows
from hert.search.sameness.duplicates import find_duplicates
from hert.search.shapes import Shape
from tests.matching.parts import bolt, bracket, gear, mesh_of, plate, posed, rod
from tests.search.small import SETTINGS
from tests.search.small import hert as run

pytestmark = pytest.mark.slow

FORMULA = "=1+1, Düse.stl"
BRACKETS = {"bracket.stl", "bracket_fine.glb", FORMULA}
LEFT = {"bracket_left.stl", "bracket_left_large.stl"}
BOLTS = {"M4x20.stl", "M4x20_coarse.obj"}


@pytest.fixture(scope="module")
def folder(warm_worker, tmp_path_factory, model):
    root = tmp_path_factory.mktemp("duplicates")
    parts = {
        "bracket.stl": (bracket(24), 1),
        "bracket_fine.glb": (bracket(64), 0.001),
        "bracket_left.stl": (bracket(), -1),
        "bracket_left_large.stl": (bracket(), -2),
        "bracket_hole.stl": (bracket() - rod(2, 6, at=(45, 10, -1)), 1),
        "M4x20.stl": (bolt(sides=64), 1),
        "M4x20_coarse.obj": (bolt(sides=16), 1),
        "M4x22.stl": (bolt(4, 22), 1),
        "M20x100.ply": (bolt(), 5),
        "plate_3.2.stl": (plate(3.2), 1),
        "plate_4.3.stl": (plate(4.3), 1),
        "gear_70.stl": (gear(70), 1),
        "gear_71.stl": (gear(71), 1),
        **{f"pin_{step}.stl": (rod(8, 30 + 0.3 * step, 6), 1) for step in range(5)},
    }
    (root / "parts").mkdir()
    for seed, (name, (solid, scale)) in enumerate(parts.items()):
        mesh = posed(mesh_of(solid), seed, scale)
        trimesh.Trimesh(mesh.vertices, mesh.faces).export(root / "parts" / name)
    shutil.copy(root / "parts/bracket.stl", root / "parts" / FORMULA)
    hert.build_index(root / "parts", root / "index", model=model, settings=SETTINGS).close()
    return root


@pytest.fixture(scope="module")
def index(folder):
    with hert.open_index(folder / "index", threads=1) as opened:
        yield opened


def groups(folder, *options):
    lines = run("duplicates", folder / "index", "--json", *options).stdout.splitlines()
    return [{part["path"]: part for part in json.loads(line)["parts"]} for line in lines]


def paths(folder, *options):
    return sorted(map(set, groups(folder, *options)), key=min)


def test_by_default_a_group_is_identical_parts_of_one_size(folder):
    assert paths(folder) == paths(folder, "--threads", 3) == [BRACKETS, BOLTS]
    members = [part for group in groups(folder) for part in group.values()]
    assert {(part["relation"], part["scale"]) for part in members} == {("identical", 1)}
    assert 0.02 < max(part["deviation"] for part in members) < 0.05
    assert run("duplicates", folder / "index").stdout.endswith("Groups: 2, with 5 parts\n")


def test_options_widen_the_groups_and_members_say_how(folder):
    assert paths(folder, "--scaled") == [BRACKETS, BOLTS | {"M20x100.ply"}, LEFT]
    assert paths(folder, "--mirrored") == [BRACKETS | {"bracket_left.stl"}, BOLTS]
    assert paths(folder, "--size-within", 5) == paths(folder)
    assert paths(folder, "--size-within", 150) == [BRACKETS, BOLTS, LEFT]
    brackets, bolts = sorted(groups(folder, "--scaled", "--mirrored"), key=min)
    assert bolts["M20x100.ply"]["scale"] / bolts["M4x20.stl"]["scale"] == pytest.approx(5, rel=1e-3)
    assert "scaled" in {part["relation"] for part in bolts.values()}
    is_mirrored = {path: part["relation"] == "mirrored" for path, part in brackets.items()}
    assert (
        is_mirrored["bracket_left.stl"] == is_mirrored["bracket_left_large.stl"] != is_mirrored["bracket.stl"]
    )


def test_a_tolerance_replaces_the_default_and_does_not_chain(folder):
    assert paths(folder, "--tolerance", 0.001) == [{"bracket.stl", FORMULA}]
    assert {"plate_3.2.stl", "plate_4.3.stl"} in paths(folder, "--tolerance", 0.7)
    pins = [group for group in paths(folder, "--tolerance", 0.25) if min(group).startswith("pin")]
    assert pins and all(np.ptp([int(name[4]) for name in group]) <= 2 for group in pins)
    assert "must be a number" in run("duplicates", folder / "index", "--tolerance", "nan", status=1).output


def test_the_sheet_keeps_names_as_text(folder, tmp_path):
    run("duplicates", folder / "index", "--csv", sheet := tmp_path / "groups.csv")
    assert sheet.read_bytes().startswith(b"\xef\xbb\xbf")
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        rows = {row["path"]: row for row in csv.DictReader(file)}
    assert rows.keys() == BRACKETS - {FORMULA} | BOLTS | {f"'{FORMULA}"}
    assert rows["M4x20.stl"]["group"] == rows["M4x20_coarse.obj"]["group"] != rows["bracket.stl"]["group"]
    assert float(rows["M4x20.stl"]["length_mm"]) == pytest.approx(22.8, abs=0.01)


def copies(index, query):
    return [(hit.path, hit.relation) for hit in index.search(query, k=30) if hit.copy]


def test_search_marks_true_copies_alone_and_the_same_size_first(index, folder):
    for name in "plate_3.2.stl", "gear_70.stl", "bracket_hole.stl", "M4x22.stl":
        assert copies(index, folder / "parts" / name) == [(name, "identical")]
    assert copies(index, index.query_of("M4x20.stl")) == [
        ("M4x20_coarse.obj", "identical"),
        ("M20x100.ply", "scaled"),
    ]
    found = copies(index, index.query_of(FORMULA))
    assert found[2:] == [("bracket_left.stl", "mirrored"), ("bracket_left_large.stl", "mirrored")]
    rows = identical_rows(index, index.query_of(FORMULA), index.store.alive)
    assert {index.store.part(row).path for row in rows} == BRACKETS


def test_the_same_file_in_another_unit_is_scaled(index, folder):
    assert copies(index, index.query(folder / "parts/gear_70.stl", "in")) == [("gear_70.stl", "scaled")]


def test_equal_content_needs_no_surface_and_verdicts_are_remembered(index, monkeypatch):
    known = copies(index, index.query_of("M4x20.stl"))
    monkeypatch.setattr(verdicts, "_prepared", None)
    assert copies(index, index.query_of("M4x20.stl")) == known
    assert next(copies_of(index, index.query_of("pin_0.stl"), index.store.alive)).relation == "identical"


def test_without_a_surface_the_signature_decides(index):
    query = index.query_of("M20x100.ply")
    bare = replace(query, shape=replace(query.shape, surface=None, invariants=None), row=None, key=None)
    assert copies(index, bare)[0] == ("M20x100.ply", "unverified")


def test_an_index_without_surfaces_or_files_gives_unverified_groups(index, tmp_path):
    names = ["bracket.stl", FORMULA, "M4x20.stl", "M20x100.ply", "gear_70.stl"]
    shapes = [replace(index.query_of(name).shape, surface=None, invariants=None, name=name) for name in names]
    store_shapes(tmp_path / "old", index.spec, [replace(one, area=np.nan) for one in shapes], len(shapes))
    with hert.open_index(tmp_path / "old") as old:
        ((first, second),) = old.duplicates()
        assert {first.name, second.name} == {"bracket.stl", FORMULA}
        assert (second.relation, second.deviation) == ("unverified", None)
        assert len(old.duplicates(scaled=True)) == 2
        assert copies(old, replace(index.query_of("gear_70.stl"), row=None))[0][1] == "unverified"


def test_parts_that_came_without_meshes_are_in_no_group(index, tmp_path):
    bare = Shape(features=index.query_of(FORMULA).features, extents=np.full(3, np.nan))
    store_shapes(tmp_path / "bare", index.spec, [bare] * 3, 3)
    with hert.open_index(tmp_path / "bare") as opened:
        assert opened.duplicates(scaled=True) == []


def test_groups_can_leave_a_worker(index):
    found = find_duplicates(index)
    assert found and pickle.loads(pickle.dumps(found)) == found
