import re
from types import SimpleNamespace

import pytest
from scipy.spatial.transform import Rotation

from hert.pipeline.steps.features import twins_among
from hert.preprocessing.mesh import Mesh
from hert.preprocessing.signature import signature
from hert.report import card
from hert.storage.entries import Entry
from hert.storage.rows import Rows
from hert.storage.shards import update_shard
from tests.datasets.trees import arrays, part

EVIL = "<script>alert(1)</script>"
OBJECTS = {  # path: class, role, part
    "seen": ("bolt", "train", ("bolt", 0)),
    "seen twice": ("bolt", "train", ("bolt", 0)),
    "leaked": ("bolt", "train", ("nut", 1)),
    "easy": (EVIL, "query", ("nut", 0)),
    "hard": (EVIL, "query", ("nut", 2)),
    "copy of easy": (EVIL, "target", ("nut", 0)),
    "copy of leaked": (EVIL, "target", ("nut", 1)),
}
ENTRIES = [Entry(path, "round", fine, split) for path, (fine, split, _) in OBJECTS.items()]


def row(path):
    mesh = part(*OBJECTS[path][2])
    turned = Mesh(Rotation.random(random_state=len(path)).apply(mesh.vertices), mesh.faces)
    return dict(
        zip(["views", "points", "voxels", "signature"], [*arrays(mesh, 12), signature(turned)], strict=True)
    )


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shapes")
    update_shard(
        folder / "00.h5", {id: id for id in OBJECTS}, lambda ids: map(row, ids), folder / "journal", ""
    )
    with Rows([folder / "00.h5"]) as rows:
        yield rows


def twins(shapes):
    return twins_among(SimpleNamespace(shapes=shapes), list(OBJECTS))


def page(shapes, folder, dropped=None):
    card.write_card(
        "set",
        ENTRIES,
        twins(shapes),
        shapes,
        "folder names",
        ["Half is missing."],
        {"bad.stl": EVIL},
        dropped or {},
        folder / "card.html",
    )
    return " ".join((folder / "card.html").read_text().split())


def test_the_card(shapes, tmp_path):
    text = page(shapes, tmp_path)
    assert list(card.statistics(ENTRIES).values()) == [1, 2, 1, 1, 3, 4, 2, 2]
    assert re.findall(r"<li>(\d) [a-z ]+ with a twin", text) == list("100122")
    assert "Half is missing." in text
    assert "<dt>bad.stl</dt><dd>&lt;script&gt;" in text
    assert EVIL not in text
    assert all(f'alt="{name}"' in text for name in OBJECTS)
    assert all(f">{modality}</text>" in text for modality in ("views", "points", "voxels"))
    assert set(re.findall(r'(?:src|href)="(#|data:|[^"]*)', text)) == {
        *("#", "data:", "report.html", "../../tables/index.html")
    }
    assert page(shapes, tmp_path) == text


@pytest.mark.parametrize("meshes", [True, False])
def test_twins_are_found_with_and_without_meshes(shapes, monkeypatch, meshes):
    if not meshes:
        monkeypatch.setattr(shapes, "names", ["points", "views", "voxels"])
    assert twins(shapes).tolist() == [0, 0, 2, 3, 4, 3, 2]


def test_its_size_is_bounded(shapes, tmp_path, monkeypatch):
    monkeypatch.setattr(card, "MOST_THUMBNAILS", 4)
    text = page(shapes, tmp_path, {f"{n}.stl": f"cause {n}" for n in range(20_000)})
    assert text.partition('id="classes"')[2].count("<img") == 4
    assert "Left out: 20000" in text
    assert len(text) < 200_000
