"""OS-*-core trees, read and written."""

import shutil

import numpy as np
import pytest
from PIL import Image

from hert.datasets.export import export_core
from hert.datasets.os_core import object_name
from hert.errors import HertError
from hert.preprocessing.mesh import MeshError
from hert.preprocessing.premade import read_premade, write_premade
from hert.storage.atomic import write_json
from hert.storage.entries import Entry, write_entries
from hert.storage.rows import Rows
from hert.storage.shards import update_shard
from tests.datasets.trees import arrays, part, write_core


@pytest.fixture(scope="module")
def core(tmp_path_factory):
    write_core(root := tmp_path_factory.mktemp("core"))
    return root


def test_a_core_download_under_its_preset(core, build, counts):
    catalog = build(core, "so-ntu", partial=True)
    assert counts(catalog.entries) == (6, 3, 9)
    assert all(e.path.startswith(f"OS-NTU-core/{e.split}/") for e in catalog.entries)
    assert {e.coarse for e in catalog.entries if e.fine == "wheel"} == {"solid_of_revolution"}
    with pytest.raises(HertError, match="has classes that so-mn40 has not"):
        build(core, "so-mn40", partial=True)


@pytest.mark.parametrize("wrapper", ["OS-NTU-core", ""])
def test_the_three_downloads_as_they_are_published(core, tmp_path, hert, build, wrapper):
    top, raw = shutil.copytree(core / "OS-NTU-core", tmp_path / "tree/OS-NTU-core"), tmp_path / "raw"
    raw.mkdir()
    shutil.move(top / "query_label.txt", raw)
    shutil.move(top / "target_label.txt", tmp_path)
    shutil.make_archive(raw / "OS-NTU-core", "zip", top.parent if wrapper else top, wrapper or ".")
    command = ["catalog", "so-ntu", raw, "--out", tmp_path / "catalog.csv"]
    assert "lacks target_label.txt, which is a download of its own" in hert(*command).output
    shutil.move(tmp_path / "target_label.txt", raw)
    assert "6 train, 3 query, 9 target" in hert(*command).output
    assert build(raw, "so-ntu") == build(core, "so-ntu")
    assert len(build(raw / "OS-NTU-core", "so-ntu").entries) == 18


def test_without_a_preset_the_rule_labels_its_voxels(core, build, counts):
    catalog = build(core / "OS-NTU-core")
    assert (counts(catalog.entries), catalog.split_given) == ((6, 3, 9), True)
    shapes = dict(zip(["wheel", "car___truck", "animal___dog"], ["solid", "rect", "thin"], strict=True))
    assert sum(e.coarse.startswith(shapes[e.fine]) for e in catalog.entries if e.split != "train") >= 10


def test_a_missing_object_is_noticed(core, build, tmp_path):
    top = shutil.copytree(core / "OS-NTU-core", tmp_path / "copy")
    shutil.rmtree(lost := min((top / "target").iterdir()))
    with pytest.raises(HertError, match=f"lacks '{lost.name}'"):
        build(top, "so-ntu", partial=True)


def test_the_authors_own_object(shared_data):
    folder = shared_data / "authors-chair"
    read = read_premade(folder, 256)
    for view, number in zip(read["views"], range(0, 24, 2), strict=True):
        assert np.array_equal(view, Image.open(folder / f"image/chair_0010_{number}.png").convert("L"))
    points = read["points"] - (read["points"].min(0) + read["points"].max(0)) / 2
    assert points.shape == (1024, 3)
    distances = np.abs(points[:, None] * 32 + 15.5 - np.argwhere(read["voxels"])).max(2).min(1)
    assert distances.max() < 1.5  # the points lie on the voxels


@pytest.mark.parametrize(
    "file", ["image/h_2.jpg", "pointcloud/pt_1024.pts", "voxel/vox_32.ply"], ids=lambda file: file[:5]
)
@pytest.mark.parametrize("kept", [0, 0.7], ids=["missing", "cut short"])
def test_a_damaged_object_is_refused(tmp_path, file, kept):
    write_premade(tmp_path, *arrays(part("gear", 0)))
    data = (tmp_path / file).read_bytes()
    (tmp_path / file).unlink()
    if kept:
        (tmp_path / file).write_bytes(data[: int(len(data) * kept)])
    with pytest.raises(MeshError, match=file[:5]):
        read_premade(tmp_path, 32)


ENTRIES = [
    Entry("a/x.obj", "round", "../=1+1", "train"),
    Entry("a/x.stl", "round", "nut, M8", "query"),
    Entry("b/y.stl", "round", "nut, M8", "target"),
]


@pytest.fixture
def built(tmp_path):
    made = {
        e.path: dict(zip(["views", "points", "voxels"], arrays(part("nut", n), 12), strict=True))
        for n, e in enumerate(ENTRIES)
    }
    shard = tmp_path / "data/mine/shapes/00.h5"
    update_shard(shard, {id: id for id in made}, lambda ids: map(made.get, ids), tmp_path / "journal", "")
    write_entries(shard.with_name("catalog.csv"), ENTRIES)
    write_json(shard.with_name("keys.json"), {id: id for id in made})
    with Rows([shard]) as shapes:
        yield shapes


def test_an_export_reads_back(built, tmp_path, hert, build, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert hert("export", "mine", "--out", "out").exit_code == 0
    assert (tmp_path / "out/target_label.txt").read_text() == f"{object_name('b/y')},nut%2C M8\n"
    again = {e.split: e for e in build(tmp_path / "out").entries}
    for entry in ENTRIES:
        assert again[entry.split][1:] == entry[1:]
        read = read_premade(tmp_path / "out" / again[entry.split].path, 64)
        assert np.array_equal(read["voxels"], built.row("voxels", entry.path))
        assert np.allclose(read["points"], built.row("points", entry.path), atol=1e-9)
        assert np.abs(read["views"] - built.row("views", entry.path).astype(int)).mean() < 2
    for name, message in {"mine": "not empty", "typo": "data/typo is not a built data set"}.items():
        assert message in hert("export", name, "--out", "out").output


def test_a_failed_export_leaves_nothing(built, tmp_path):
    with pytest.raises(KeyError):
        export_core([*ENTRIES, Entry("absent", "round", "nut", "target")], built, tmp_path / "new" / "out")
    assert not list((tmp_path / "new").iterdir())
