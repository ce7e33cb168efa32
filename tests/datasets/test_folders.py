import os

import pytest

from hert.datasets.checks import check_split
from hert.errors import HertError
from hert.storage.entries import Entry, read_entries
from tests.datasets.trees import touch


def tree(groups=("a", "b"), classes=4, size=5):
    return [f"{g}/{g[-1]}{c}/{n}.stl" for g in groups for c in range(classes) for n in range(size)]


def test_folders_give_labels_and_a_split_that_follows_the_seed(tmp_path, build):
    catalog = build(touch(tmp_path, [*tree(), "a/a0/._0.stl", "a/a0/notes.txt", "stray.stl"]))
    assert [e.path for e in catalog.entries] == tree()
    assert all(e.path.startswith(f"{e.coarse}/{e.fine}/") for e in catalog.entries)
    assert (catalog.labelling, catalog.split_given) == ("folder names", False)
    assert catalog.dropped == {"stray.stl": "lies in no class folder"}
    assert build(tmp_path) == catalog != build(tmp_path, seed=1)


@pytest.mark.parametrize("seed", range(3))
def test_adding_a_mesh_changes_one_other_role_at_most(tmp_path, build, seed):
    before = {e.path: e.split for e in build(touch(tmp_path, tree(size=2)), seed=seed).entries}
    added = [f"a/a{n % 4}/new{n}.stl" for n in range(48)] + ["a/lone/0.stl", "b/a0/namesake.stl"]
    changes = []
    for path in added:
        after = {e.path: e.split for e in build(touch(tmp_path, [path]), seed=seed).entries}
        changes.append(sum(after[old] != role for old, role in before.items()))
        before = after
    assert max(changes) == 1


def test_a_class_of_one_is_seen(tmp_path, build):
    entries = build(touch(tmp_path, [*tree(), *(f"a/lone{n}/0.stl" for n in range(9))])).entries
    assert {e.split for e in entries if "lone" in e.fine} == {"train"}


def test_shares_and_named_seen_classes(tmp_path, build, counts):
    touch(tmp_path, tree(size=10))
    assert counts(build(tmp_path, seen_classes=("a1", "b2"), query_share=0.3).entries) == (20, 18, 42)
    assert counts(build(tmp_path, seen_share=0.999).entries) == (60, 4, 16)
    with pytest.raises(HertError, match="seen_classes names 'a9'"):
        build(tmp_path, seen_classes=("a9",))


def test_a_name_under_two_coarse_folders_is_two_classes(tmp_path, build):
    touch(tmp_path, [*tree(), "a/misc/0.stl", "b/misc/0.stl"])
    assert {e.fine for e in build(tmp_path).entries if "misc" in e.path} == {"a/misc", "b/misc"}


def test_wrapping_folders_and_closed_set_folders_are_no_classes(tmp_path, build):
    paths = [f"download/v2/{p.replace('/0', '/test/0').replace('/1', '/Train/1')}" for p in tree()]
    assert {(e.coarse, e.fine) for e in build(touch(tmp_path, paths)).entries} == {
        tuple(path.split("/")[:2]) for path in tree()
    }


def test_deeper_hierarchies(tmp_path, build):
    groups = ["x/i/a", "x/i/b", "x/j/c", "y/k/d"]
    entries = build(touch(tmp_path, tree(groups))).entries
    assert {e.coarse for e in entries if e.split == "train"} == set(groups)
    assert {e.coarse for e in entries if e.split == "query"} == set(groups)
    assert build(tmp_path, shared_levels=1).entries[0][1:3] == ("x", "i/a/a0")


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        ([], "holds no mesh"),
        (["0.stl", "1.stl"], "have no classes"),
        ([*tree(), "a/a0/old/0.stl"], "a/a0/old/0.stl lie at different depths"),
        ([*tree(), "c/c0/0.stl", "c/c0/1.stl"], "objects alone: 'c'"),
        ([*tree(), os.fsdecode(b"a/a0/caf\xe9.stl")], "not UTF-8"),
    ],
)
def test_folders_that_make_no_set(tmp_path, build, paths, message):
    with pytest.raises(HertError, match=message):
        build(touch(tmp_path, paths))


def test_a_table_labels_a_flat_folder(tmp_path, build):
    touch(tmp_path, [path[2:] for path in tree()])
    rows = [f"{g.upper()}{c};group {g}\n" for g in "ab" for c in range(4)]
    (tmp_path / "coarse.csv").write_text("Fine;Coarse\n" + "".join(rows))
    catalog = build(tmp_path)
    assert catalog.labelling == "coarse.csv"
    assert all(e.coarse == f"group {e.fine[0]}" for e in catalog.entries)
    for text, message in [(rows[1:], "no row for 'a0'"), ([*rows, "z;b\n"], "row 10: 'z' is not one of")]:
        (tmp_path / "coarse.csv").write_text("fine;coarse\n" + "".join(text))
        with pytest.raises(HertError, match=message):
            build(tmp_path)


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (("a", "seen", "target"), "both the training and the retrieval objects: 'seen'"),
        (("a", "other", "query"), "a query and no target: 'other'"),
        (("b", "other", "train"), "training objects alone: 'b'"),
        (("b", "other", "target"), "retrieval objects alone: 'b'"),
    ],
)
def test_every_split_is_checked(extra, message):
    good = [
        Entry("0", "a", "seen", "train"),
        Entry("1", "a", "new", "query"),
        Entry("2", "a", "new", "target"),
    ]
    check_split(good)
    with pytest.raises(HertError, match=message):
        check_split([*good, Entry("3", *extra)])
    with pytest.raises(HertError, match="no object has the role: 'query'"):
        check_split(good[::2])


def test_the_command_keeps_text_as_text_and_its_output_serves_as_labels(tmp_path, hert, build):
    root = touch(tmp_path / "raw", tree(["=1+1", '\'@a, "b" 零']))
    assert hert("catalog", "mine", root, "--out", root / "labels.csv", "--set", "seed=3").exit_code == 0
    written = (root / "labels.csv").read_text()
    assert "'=1+1/10/0.stl,'=1+1,10," in written
    assert read_entries(root / "labels.csv") == build(root).entries
    assert "where the labels come from" in hert("catalog", "mine", root, "--out", root / "labels.csv").output
    (root / "labels.csv").unlink()
    assert hert("catalog", "mine", root, "--out", tmp_path / "0.csv").exit_code == 0
    assert (tmp_path / "0.csv").read_text() != written
    assert "did you mean 'seed'" in hert("catalog", "mine", root, "--out", "x", "--set", "sead=1").output
