import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import trimesh
from PIL import Image

from hert import HertError, build_index, open_index
from hert.search.parts import Hit
from hert.search.showing.listing import list_hits
from tests.search.small import BOLT, GEAR, SETTINGS, hert

BOXES = {"Bar_flat-80.stl": (80, 10, 2), "block.stl": (40, 30, 20), "plate.stl": (80, 60, 2)}
BAR, BLOCK, PLATE = BOXES
TRAY = "tray.stl"
TABLE = f"""\
Path;Material;Cost
{BAR};steel;1,50 €
{BLOCK};Steel;12,00 €
{PLATE};brass;4,00 €
new.stl;steel;2 €
"""


@pytest.fixture(scope="module")
def shop(warm_worker, tmp_path_factory, model):
    """Three boxes with rows in a table, and a tray that has neither a row nor a volume."""
    root = tmp_path_factory.mktemp("shop")
    (root / "parts").mkdir()
    for name, sides in BOXES.items():
        trimesh.creation.box(sides).export(root / "parts" / name)
    box = trimesh.creation.box((50, 45, 25))
    box.submesh([box.face_normals[:, 2] < 0.5])[0].export(root / "parts" / TRAY)
    (root / "table.csv").write_text(TABLE, encoding="utf-8")
    build_index(
        root / "parts", root / "index", model=model, settings=SETTINGS, table=root / "table.csv"
    ).close()
    return root


def listed(root, *arguments):
    return [
        part["path"]
        for part in json.loads(hert("parts", root / "index", "--json", *arguments).stdout)["parts"]
    ]


@pytest.mark.parametrize(
    ("limits", "expected"),
    [
        ("--min-size 80 --max-size 80", [BAR, PLATE]),
        ("--min-width 30 --max-width 45", [BLOCK, TRAY]),
        ("--max-thickness 2 --max-width 10", [BAR]),
        ("--min-thickness 21", [TRAY]),
        ("--min-volume 9600 --max-volume 23000", [PLATE]),
        ("--min-area 1960 --max-area 5200", [BAR, BLOCK]),
        ("--where material=steel", [BAR, BLOCK]),
        ("--where material=steel --where cost<5", [BAR]),
        ("--where cost<5 --min-width 20", [PLATE]),
    ],
)
def test_limits_hold_alike_for_names_and_for_meshes(shop, limits, expected):
    assert listed(shop, *limits.split()) == expected
    found = json.loads(hert("search", shop / "index", shop / "parts" / BAR, "--json", *limits.split()).stdout)
    assert sorted(hit["path"] for hit in found["results"]) == expected


def test_a_limit_says_which_parts_it_cannot_judge(shop, caplog):
    with open_index(shop / "index") as index:
        assert index.parts(min_area=0)[0] == 4 and not caplog.messages
        assert index.parts(min_volume=0)[0] == 3
    assert "leaves out the parts that have none (1): they are open surfaces" in caplog.text


def test_an_index_without_volumes_refuses_a_limit_on_them():
    with open_index(Path(__file__).parents[1] / "formats/v1/index") as old:
        assert old.parts(min_thickness=0)[0] == len(old)
        with pytest.raises(HertError, match=r"no part of this index has a known volume.*`hert index`"):
            old.parts(max_volume=5)
        assert {hit.close for hit in old.search(old.query_of(old.paths[0]))} <= {True, False}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--min-area 3 --max-area 2", "min_area (3) is above max_area (2)"),
        ("--max-volume nan", "must be a number"),
        ("--where colour=red", "columns: Material, Cost"),
    ],
)
def test_a_wrong_limit_is_told_before_any_mesh_is_read(shop, options, cause):
    assert cause in hert("search", shop / "index", "absent.stl", *options.split(), status=1).stderr


def test_names_are_listed_a_page_at_a_time(shop):
    assert listed(shop, "FLAT", "bar") == listed(shop, "80 bar") == [BAR]
    assert listed(shop, "--limit", 0, "--offset", 1) == [BLOCK, PLATE, TRAY]
    assert hert("parts", shop / "index", "--limit", 2).stdout.splitlines() == [
        "size             part             Material  Cost",
        "80 x 10 x 2 mm   Bar_flat-80.stl  steel     1,50 €",
        "40 x 30 x 20 mm  block.stl        Steel     12,00 €",
        "Parts: 1 to 2 of 4",
    ]
    assert hert("parts", shop / "index", "gear").stdout == "Parts: 0\n"


def test_json_describes_each_hit(shop):
    found = json.loads(hert("search", shop / "index", shop / "parts" / BLOCK, "--json").stdout)
    first, *others = found["results"]
    assert list(first)[:2] == ["path", "score"]
    assert first == first | {"path": BLOCK, "size": [40, 30, 20], "volume": 24000, "area": 5200, "body": 0}
    assert first == first | {"relation": "identical", "close": True}
    assert first["columns"] == {"Material": "Steel", "Cost": "12,00 €"}
    assert {hit["relation"] for hit in others} == {None}


def test_updates_follow_the_table(shop, tmp_path):
    root = shutil.copytree(shop, tmp_path / "shop")
    update = "index", root / "parts", "--out", root / "index"
    shutil.copy(root / "parts" / PLATE, root / "parts/new.stl")
    with open_index(root / "index") as before:
        assert before.parts(where="material=steel")[0] == 2
        (root / "table.csv").write_text(TABLE.replace("brass", "steel"), encoding="utf-8")
        hert(*update)
        assert before.latest().parts(where="material=steel")[0] == 4
    (root / "table.csv").unlink()
    assert "Kept the table" in hert(*update).stdout
    assert listed(root, "--where", "cost<3") == [BAR, "new.stl"]
    hert(*update, "--no-table")
    assert "has no table" in hert("parts", root / "index", "--where", "cost<3", status=1).stderr


def test_the_listing_names_bodies_and_says_when_nothing_is_close(index):
    query, size = index.query_of(GEAR), (3.0, 2.0, 1.0)
    body = Hit(
        "pump.step", "", size, 1, True, "scaled", name="Nut M4", body=2, count=6, columns={"No": "\x1b07"}
    )
    far = Hit("rod.step", "", size, 0.886, False, close=False, name="Piston rod")
    assert list_hits(query, [body, far]).splitlines()[2:] == [
        '  1  1.000  scaled     3 x 2 x 1 mm  pump.step [body 2 "Nut M4", 6 times]  \\x1b07',
        '  2  0.886  not close  3 x 2 x 1 mm  rod.step "Piston rod"',
    ]
    assert "Nothing is close" in list_hits(query, [far]).splitlines()[1]


@pytest.mark.slow
def test_with_the_real_model_nothing_is_close_to_a_shape_of_another_kind(library, tmp_path):
    shutil.copytree(
        library / "parts", tmp_path / "parts", ignore=shutil.ignore_patterns("bolt_000*", "copies")
    )
    trimesh.creation.icosphere().export(tmp_path / "ball.stl")
    with build_index(tmp_path / "parts", tmp_path / "index") as index:
        assert not any(hit.close for hit in index.search(tmp_path / "ball.stl"))
        close = [Path(hit.path).parent for hit in index.search(library / "parts" / BOLT) if hit.close]
        assert set(close) == {Path(BOLT).parent}


def test_the_table_and_the_picture(library, index, tmp_path):
    query, picture = library / "parts" / GEAR, tmp_path / "found.png"
    table = hert("search", library / "index", query, "-k", 12, "--picture", picture).stdout.splitlines()
    assert table[2].split()[:3] == ["1", "1.000", "identical"] and table[2].endswith(GEAR)
    pixels = np.asarray(Image.open(picture).convert("L"))
    assert pixels.shape == (14 + 2 * 246, 28 + 11 * 190)
    drawn_query, first, second = (pixels[22:182, left : left + 160] for left in (22, 226, 416))
    assert np.array_equal(drawn_query, first) and not np.array_equal(first, second)
    assert (
        "would replace" in hert("search", library / "index", picture, "--picture", picture, status=2).stderr
    )
