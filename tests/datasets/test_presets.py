import shutil
from collections import Counter

import pytest

from hert.datasets.authors import esb_split
from hert.datasets.classes import TABLES, preset_classes
from hert.datasets.os_core import object_name
from hert.datasets.table import PRESETS
from hert.errors import HertError
from hert.storage.entries import read_entries
from hert.storage.sheets import read_sheet
from tests.datasets.trees import PRESET_TREES, touch

MODELNET_SIZES = {
    "airplane": 726, "bathtub": 156, "bed": 615, "bench": 193, "bookshelf": 672, "bottle": 435, "bowl": 84,
    "car": 297, "chair": 989, "cone": 187, "cup": 99, "curtain": 158, "desk": 286, "door": 129,
    "dresser": 286, "flower_pot": 169, "glass_box": 271, "guitar": 255, "keyboard": 165, "lamp": 144,
    "laptop": 169, "mantel": 384, "monitor": 565, "night_stand": 286, "person": 108, "piano": 331,
    "plant": 340, "radio": 124, "range_hood": 215, "sink": 148, "sofa": 780, "stairs": 144, "stool": 110,
    "table": 492, "tent": 183, "toilet": 444, "tv_stand": 367, "vase": 575, "wardrobe": 107, "xbox": 123,
}  # fmt: skip


def side(preset, name):
    return [found.fine for found in preset_classes(preset).values() if found.side == name]


@pytest.fixture
def catalog(hert, tmp_path):
    def run(preset, root, *options):
        result = hert("catalog", preset, root, "--out", tmp_path / "catalog.csv", *options)
        assert result.exit_code == 0, result.output
        return read_entries(tmp_path / "catalog.csv")

    return run


@pytest.mark.parametrize(
    ("preset", "seen", "unseen"),
    [("so-esb", 17, 24), ("so-ntu", 13, 54), ("so-mn40", 8, 32), ("so-abo", 4, 17)],
)
def test_tables_have_table_5s_classes(preset, seen, unseen):
    classes = preset_classes(preset).values()
    assert Counter(found.side for found in classes) == {"seen": seen, "unseen": unseen}
    assert len({(found.coarse, found.side) for found in classes}) == 6
    assert len({found.coarse for found in classes}) == 3
    so, os = PRESETS[preset].counts["so"], PRESETS[preset].counts["os"]
    assert so == (os.train, os.query * 4 // 5, os.target * 4 // 5)


def esb_roles():
    """Path without its ending -> role, by the shipped table."""
    rows = read_sheet(TABLES / "so-esb-split.csv")
    return {f"{row['fine']}/{name}": row["split"] for row in rows for name in row["names"].split()}


def test_the_shipped_esb_split_is_the_authors(shared_data):
    assert esb_split(None) == esb_split(shared_data / "esb" / "esb__level_all__t2r8.json")


def test_esb_has_the_authors_whole_split_unless_the_papers_counts_are_asked_for(tmp_path, catalog, counts):
    roles = {f"ESB/{path}.{'STL' if len(path) % 2 else 'stl'}": role for path, role in esb_roles().items()}
    namesake = f"ESB/Flat-Thin Wallcomponents/Doors/{min(roles).rpartition('/')[2]}"
    root = touch(tmp_path / "raw", [*roles, "ESB/Solid Of Revolution/Nuts/extra.stl", namesake])
    whole = catalog("so-esb", root)
    assert counts(whole) == (98, 120, 452)
    assert {e.path: e.split for e in whole} == roles
    entries = catalog("so-esb", root, "--set", "counts=so", "--set", "partial=false")
    assert counts(entries) == (98, 96, 361)
    assert len({e.fine for e in entries}) == 41
    assert all(roles[e.path] == e.split and e.coarse == e.path.split("/")[1] for e in entries)


def test_a_part_of_esb_needs_no_folders_and_says_what_is_missing(tmp_path, build, hert):
    roles = {path: role for path, role in esb_roles().items() if "Motor Bodies" not in path}
    root = touch(tmp_path / "raw", [f"{path.rpartition('/')[2].upper()}.stl" for path in roles])
    catalog = build(root, "so-esb")
    assert {f"{e.fine}/{e.path[:-4]}".lower(): e.split for e in catalog.entries} == {
        path.lower(): role for path, role in roles.items()
    }
    (note,) = catalog.notes
    assert "663 of 670 objects: 91 of 98 for training, 120 of 120 queries and 452 of 452 targets" in note
    assert note.endswith("1 of 41: Rectangular-Cubic Prism/Motor Bodies.")
    assert "`counts: os` keeps them" in build(root, "so-esb", counts="so").notes[1]
    assert note in hert("catalog", "so-esb", root, "--out", tmp_path / "catalog.csv").output


def test_abo(shared_data, tmp_path, catalog, counts):
    listed = dict(line.split(",") for line in (shared_data / "abo_classes_3d.txt").read_text().splitlines())
    root = touch(tmp_path / "raw", [f"3dmodels/original/{id[-1]}/{id}.glb" for id in listed])
    shutil.copy(shared_data / "abo_classes_3d.txt", root)
    entries = catalog("so-abo", root)
    assert counts(entries) == (1082, 68, 4364)
    assert all(listed[e.path[-14:-4]] == e.fine for e in entries)
    assert counts(catalog("so-abo", root, "--set", "counts=os")) == (1082, 85, 5455)


@pytest.mark.slow
def test_modelnet(tmp_path, catalog, counts):
    names = {
        c: [f"{c}/{'test' if n > size - 20 else 'train'}/{c}_{n:04}" for n in range(1, size + 1)]
        for c, size in MODELNET_SIZES.items()
    }
    assert sum(MODELNET_SIZES.values()) == 12311
    root = touch(tmp_path / "raw", [f"ModelNet40/{name}.off" for group in names.values() for name in group])
    entries = catalog("so-mn40", root)
    assert counts(entries) == (2821, 128, 7463)
    assert Counter(e.fine for e in entries if e.split == "query") == dict.fromkeys(
        side("so-mn40", "unseen"), 4
    )

    official = {}
    for split, cut in (("query", slice(5)), ("target", slice(5, None))):
        members = [(name, c) for c in side("so-mn40", "unseen") for name in names[c][cut]]
        (root / f"{split}_label.txt").write_text("".join(f"{object_name(n)},{c}\r\n" for n, c in members))
        official |= {f"ModelNet40/{name}.off": split for name, _ in members}
    entries = catalog("so-mn40", root, "--set", "counts=os")
    assert counts(entries) == (2821, 160, 9329)
    assert {e.path: e.split for e in entries if e.split != "train"} == official


@pytest.mark.parametrize("joint", ["___", "/"])
def test_ntu(tmp_path, catalog, counts, joint):
    seen, unseen = side("so-ntu", "seen"), side("so-ntu", "unseen")
    classes = [seen[n % 13] for n in range(378)] + [unseen[n % 54] for n in range(1541)]
    root = touch(tmp_path / "raw", [f"{c.replace('___', joint)}/Y{n}_x.obj" for n, c in enumerate(classes)])
    entries = catalog("so-ntu", root)
    assert counts(entries) == (378, 216, 1016)
    assert len({e.fine for e in entries}) == 67
    assert catalog("so-ntu", root, "--set", "seed=1") != entries
    assert counts(catalog("so-ntu", root, "--set", "counts=os")) == (378, 270, 1271)


@pytest.mark.parametrize("preset", PRESET_TREES)
def test_a_small_tree_is_never_called_the_papers_set(tmp_path, build, counts, preset):
    settings = PRESET_TREES[preset](tmp_path)
    catalog = build(tmp_path, preset)
    assert catalog == build(tmp_path, preset, **settings)
    assert f"only a part of {preset.upper()}" in catalog.notes[0]
    assert ("hert drew its own" in catalog.notes[-1]) == (preset == "so-esb")
    assert counts(catalog.entries) == (6, 6, 6)
    assert f"NOT the paper's {preset.upper()}" in catalog.labelling
    assert ("model-labelled" in catalog.labelling) == (preset != "so-esb")


def test_coarse_csv_edits_a_presets_table(tmp_path, build):
    settings = PRESET_TREES["so-mn40"](tmp_path)
    (tmp_path / "coarse.csv").write_text("fine,coarse\ntable,legged\ndesk,legged\nxbox,legged\n")
    catalog = build(tmp_path, "so-mn40", **settings)
    assert {e.fine for e in catalog.entries if e.coarse == "legged"} == {"table", "desk"}
    assert catalog.labelling.startswith("coarse.csv; a part of the download")


def test_the_authors_names_are_md5s_of_paths(tmp_path, build):
    settings = PRESET_TREES["so-abo"](tmp_path)
    assert object_name("abc") == "900150983cd24fb0d6963f7d28e17f72"
    ids = {"lamp": 6, "picture frame or painting": 10, "chair": 14}
    for shift, split in enumerate(["query", "target"]):
        lines = [f"{object_name(f'{c}/B07{n + shift:07}')},{c}\n" for c, n in ids.items()]
        (tmp_path / f"{split}_label.txt").write_text("".join(lines))
    catalog = build(tmp_path, "so-abo", **settings)
    assert sorted(int(e.path[-8:-4]) for e in catalog.entries if e.split == "query") == [6, 10, 14]
    assert len(catalog.dropped) == 6
    (tmp_path / "target_label.txt").unlink()
    with pytest.raises(HertError, match="only one of"):
        build(tmp_path, "so-abo", **settings)
