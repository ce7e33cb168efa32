"""Folders as people have them: role folders, two Unicode forms, links, copies and other formats."""

import json
import os
import random
import runpy
import shutil
import subprocess
import sys
from fnmatch import fnmatchcase
from pathlib import Path
from unicodedata import normalize

import pytest

from hert.datasets.build import build_catalog
from hert.datasets.settings import CatalogSettings
from hert.errors import HertError
from hert.storage.entries import read_entries
from tests.datasets.test_folders import tree
from tests.datasets.trees import touch

CASES = Path(__file__).parent / "file-cases"
EXPECTED = json.loads((CASES / "expected.json").read_bytes())


def fill(root, contents):
    """Each file holds its own path, unless it is given another content."""
    for path, content in contents.items():
        touch(root, [path])
        (root / path).write_bytes((content or path).encode())
    return root


@pytest.mark.parametrize("name", [name for name, case in EXPECTED.items() if case["check"] == "catalog"])
def test_the_catalog_cases(name, tmp_path, build, monkeypatch):
    root = CASES / name
    if (root / "make.py").exists():
        monkeypatch.setattr(sys, "argv", ["make.py", str(tmp_path)])
        runpy.run_path(str(root / "make.py"))
        root = tmp_path
    entries, case = build(root).entries, EXPECTED[name]
    assert len(entries) == case["meshes"]
    labels = [{e.fine for e in entries if fnmatchcase(normalize("NFC", e.path), c)} for c in case["classes"]]
    assert [len(fine) for fine in labels] == [1] * len(labels)
    assert len(set().union(*labels)) == len(labels)
    assert {e.coarse for e in entries} == {"round", "flat"}


def test_files_that_are_not_read_are_counted_by_kind(tmp_path, hert):
    root = touch(
        tmp_path / "raw", [*tree(), "a/a0/x.SLDPRT", "a/a1/y.sldasm", "b/b0/shaft.prt.3", "notes.txt"]
    )
    shutil.copy(CASES / "zipped_parts/fasteners.zip", root)
    output = hert("catalog", "mine", root, "--out", tmp_path / "catalog.csv").output
    for kind in ("1 archive ('fasteners.zip')", "2 SolidWorks", "1 Creo"):
        assert kind in output
    assert not (root / "fasteners").exists()


@pytest.mark.parametrize(
    "layout",
    [
        "{role}/{coarse}/{fine}",
        "{coarse}/{role}/{fine}",
        "{coarse}/{fine}/{role}",
        "v2/{role}/{coarse}/{fine}",
    ],
)
@pytest.mark.parametrize(
    "roles",
    [
        "train val test",
        "Training_Set Validation testing",
        "train query gallery",
        "cad_train cad_test cad_val",
    ],
)
def test_role_folders_are_pooled_at_any_level(tmp_path, build, layout, roles):
    classes = {(coarse, f"{coarse}{n}") for coarse in "ab" for n in range(2)}
    paths = [layout.format(role=r, coarse=c, fine=f) + "/0.stl" for r in roles.split() for c, f in classes]
    catalog = build(touch(tmp_path, paths))
    assert {(e.coarse, e.fine) for e in catalog.entries} == classes
    assert "are pooled" in catalog.notes[0]


def test_a_train_among_other_vehicles_is_a_class(tmp_path, build):
    names = ["train", "bus", "valve", "target"]
    catalog = build(touch(tmp_path, [*tree(), *(f"a/{name}/{n}.stl" for name in names for n in range(2))]))
    assert {e.fine for e in catalog.entries} >= set(names)
    assert not catalog.notes


def test_one_class_in_two_spellings(tmp_path, build):
    catalog = build(touch(tmp_path, [*(f"train/{path}" for path in tree()), "test/A/A0 /9.stl"]))
    assert len({(e.coarse, e.fine) for e in catalog.entries}) == 8
    assert "one class" in catalog.notes[1]


def test_the_unicode_form_changes_neither_labels_nor_roles(tmp_path, build):
    def labelled(form, **settings):
        root = touch(tmp_path / form, [normalize(form, path) for path in tree(["ä", "ö"])])
        (root / "coarse.csv").write_text(normalize("NFD", "fine,coarse\nä0,ä\n"), "utf-8")
        return {e._replace(path=normalize("NFC", e.path)) for e in build(root, **settings).entries}

    assert labelled("NFD") == labelled("NFC")
    named = labelled("NFC", seen_classes=(normalize("NFD", "ä1"), "ö2"))
    assert {e.fine for e in named if e.split == "train"} == {"ä1", "ö2"}


def test_an_ascii_locale_changes_nothing(tmp_path, build):
    root = touch(tmp_path / "größe", tree(["ä", "零"]))
    rows = "".join(f"{e.path},{e.coarse},{e.fine}\n" for e in build(root).entries)
    (root / "labels.csv").write_text(f"path,coarse,fine\n{rows}", "utf-8")
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "hert", "catalog", "mine", root, "--out", tmp_path / "out.csv"]
    subprocess.run(command, env=os.environ | locale, check=True)
    assert read_entries(tmp_path / "out.csv") == build(root).entries


def test_links_out_of_the_folder_are_followed_and_named(tmp_path, build):
    root = touch(tmp_path / "raw", tree())
    (root / "a/linked").symlink_to(touch(tmp_path / "share", ["0.stl", "1.stl"]))
    (root / "a/a0/gone.stl").symlink_to("nowhere")
    (root / "README.md").symlink_to("nowhere")
    catalog = build(root)
    assert {e.path for e in catalog.entries} == {*tree(), "a/linked/0.stl", "a/linked/1.stl", "a/a0/gone.stl"}
    assert catalog.notes == [
        "Links followed out of the folder (1): 'a/linked'.",
        "Dangling links (2): 'README.md', 'a/a0/gone.stl'.",
    ]


@pytest.mark.parametrize("link", ["a/class", "a/M2.5 screws", "labels.csv", "query_label.txt"])
def test_a_dangling_link_that_may_hide_meshes_or_labels_stops_the_catalog(tmp_path, build, link):
    (touch(tmp_path, tree()) / link).symlink_to(tmp_path / "unmounted")
    with pytest.raises(HertError, match=f"{link}: the link to .*unmounted cannot be followed"):
        build(tmp_path)


@pytest.mark.parametrize("seed", range(20))
def test_identical_files_share_a_role(tmp_path, build, seed):
    rng, paths = random.Random(seed), tree(size=4)
    contents = dict.fromkeys(paths)
    for number in range(8):
        original = rng.choice(paths)
        folder = (original if number > 2 else rng.choice(paths)).rpartition("/")[0]
        contents[f"{folder}/copy{number}.stl"] = original
    catalog = build(fill(tmp_path, contents), seed=seed)
    roles = {(contents[e.path] or e.path, e.split) for e in catalog.entries}
    assert len(roles) == len(paths)
    assert {e.path for e in catalog.entries} | set(catalog.dropped) == set(contents)
    assert "Identical files share one role" in catalog.notes[0]


def test_classes_that_share_a_file_go_to_one_side_unless_the_user_parts_them(tmp_path, build):
    sides = {
        e.fine: e.split == "train" for e in build(fill(tmp_path, dict.fromkeys(tree(classes=8)))).entries
    }
    seen, unseen = (min(fine for fine in sides if sides[fine] == side) for side in (True, False))
    fill(tmp_path, {f"a/{seen}/copy.stl": f"a/{unseen}/0.stl"})
    catalog = build(tmp_path)
    assert not catalog.dropped
    assert len({e.split == "train" for e in catalog.entries if e.fine in (seen, unseen)}) == 1
    assert build(tmp_path, seen_classes=(seen, "b0")).dropped == {
        f"a/{seen}/copy.stl": "identical to a file of an unseen class"
    }


def test_a_class_of_copies_of_one_file_is_seen(tmp_path, build):
    copies = {f"a/same{c}/{n}.stl": f"content {c}" for c in range(6) for n in range(3)}
    entries = build(fill(tmp_path, dict.fromkeys(tree()) | copies)).entries
    assert {e.split for e in entries if e.path in copies} == {"train"}


def test_only_files_of_equal_size_are_hashed(tmp_path):
    fill(tmp_path, {path: "x" * max(size, 2) for size, path in enumerate(tree(), 1)})
    hashed = []
    build_catalog(tmp_path, None, CatalogSettings(), digest=lambda path: hashed.append(path) or str(path))
    assert hashed == [tmp_path / path for path in tree()[:2]]
