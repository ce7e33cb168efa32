import os
import shutil
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from hert import HertError, build_index, open_index
from hert.backbones.table import BACKBONES, Backbone
from hert.running.workers import Failure
from hert.search.encoding.encoder import Encoder
from hert.search.indexing import choices
from hert.search.indexing.indexer import update_index
from hert.search.indexing.update import Changes
from hert.search.spec import EmbeddingSpec
from tests.search.small import (
    BOLT,
    CASES,
    GEAR,
    SETTINGS,
    hert,
    save_copy,
    save_model,
    stored,
    unseen,
    updated,
)


def test_a_broken_file_is_listed_and_not_read_again(moved, index, monkeypatch):
    monkeypatch.delattr(Encoder, "__init__")
    broken, summary = hert("index", moved / "parts", "--out", moved / "index").stdout.splitlines()
    assert broken.startswith("Left out broken.stl: ") and len(broken) > 30
    assert summary == "Parts in the index: 20 (1 left out)"
    with open_index(moved / "index") as after:
        assert after.state == index.state


def test_an_update_handles_what_changed_and_equals_a_new_index(moved, model):
    parts = moved / "parts"
    save_copy(parts / GEAR, parts / "new.off")
    save_copy(parts / BOLT, parts / "broken.stl")
    dates = (parts / GEAR).stat()
    save_copy(parts / GEAR, parts / GEAR, scale=2)
    os.utime(parts / GEAR, ns=(dates.st_atime_ns, dates.st_mtime_ns))
    (parts / BOLT).rename(parts / "renamed.STL")
    (parts / "copies/bolt_large.ply").unlink()

    assert updated(moved) == Changes(21, 2, 1, 1, ["copies/bolt_large.ply"], made=3)
    assert updated(moved) == Changes(21)
    incremental = stored(moved)
    shutil.rmtree(moved / "index")
    build_index(parts, moved / "index", model=model, settings=SETTINGS, threads=3).close()
    assert stored(moved) == incremental


def test_settings_stay_until_given_anew(moved):
    with open_index(moved / "index") as before:
        assert updated(moved, unit="in").made == 0
        assert updated(moved).made == 0
        with open_index(moved / "index") as after:
            assert after.part(GEAR).size[0] == pytest.approx(25.4 * before.part(GEAR).size[0], rel=1e-5)
            assert after.query(unseen(moved)).size == after.part(GEAR).size
            assert after.part("copies/bolt_in_metres.glb") == before.part("copies/bolt_in_metres.glb")
    hert("index", moved / "parts", "--out", moved / "index", "--up", "y", "--set", "preprocess.size=56")
    with open_index(moved / "index") as turned:
        assert (turned.settings.up, turned.settings.unit, turned.thumbnail(GEAR).shape) == (
            "y",
            "in",
            (56, 56),
        )
        np.testing.assert_equal(turned.query(unseen(moved)).features, turned.query_of(GEAR).features)
    with pytest.raises(HertError, match="did you mean 'unit'"):
        updated(moved, units="mm")


def test_a_model_counts_by_its_weights(moved, model):
    own = shutil.copytree(model, moved / "model")
    assert updated(moved, foundation={"model": str(own)}).made == 0
    save_model(own, seed=1)
    with open_index(moved / "index") as index, pytest.raises(HertError, match="not those that the index"):
        index.search(unseen(moved))
    assert updated(moved, foundation={"model": str(own)}).made == 20


def test_labels_give_classes_and_a_deleted_mesh_costs_its_own_row_alone(moved):
    def class_of_gear():
        with open_index(moved / "index") as index:
            return index.part(GEAR).coarse

    labels = moved / "parts/labels.csv"
    labels.write_text(f"path,coarse,fine\n{GEAR},drive,gear\n{BOLT},fastener,bolt\n")
    assert (updated(moved).notes, class_of_gear()) == ([], "drive")
    (moved / "parts" / BOLT).unlink()
    assert updated(moved).notes == [f"Rows of labels.csv without a mesh: 1, '{BOLT}'"]
    assert class_of_gear() == "drive"
    labels.write_text("path,coa")
    assert "Parts keep their classes" in updated(moved).notes[0] and class_of_gear() == "drive"
    labels.unlink()
    assert (updated(moved).notes, class_of_gear()) == ([], "solid_of_revolution/gear")


def test_odd_files_are_reported_and_cost_themselves_alone(moved):
    (moved / "parts/loop.stl").symlink_to("loop.stl")
    (moved / "parts/dangling.obj").symlink_to("nowhere")
    os.mkfifo(moved / "parts/pipe.off")
    for name in ("a.SLDPRT", "b.sldasm"):
        (moved / "parts" / name).touch()
    shutil.copy(CASES / "zipped_parts/fasteners.zip", moved / "parts")
    changes = updated(moved)
    assert (list(changes.rejected), changes.parts) == (
        ["broken.stl", "dangling.obj", "loop.stl", "pipe.off"],
        20,
    )
    assert "2 SolidWorks ('a.SLDPRT', 'b.sldasm'); 1 archive ('fasteners.zip')" in changes.notes[0]


def test_a_name_that_is_not_utf8_is_spelled_out(moved):
    (moved / "parts" / GEAR).rename(moved / "parts" / os.fsdecode(b"pi\xe8ce.stl"))
    assert updated(moved).renamed == 1
    with open_index(moved / "index") as index:
        assert "pi\\xe8ce.stl" in index


def test_a_file_that_changes_meanwhile_is_not_stored_under_its_old_hash(moved, monkeypatch):
    new, encode = save_copy(moved / "parts" / GEAR, moved / "parts/new.stl"), Encoder.encode
    monkeypatch.setattr(
        Encoder, "encode", lambda self, *_: encode(self, shutil.copy(moved / "parts" / BOLT, new))
    )
    assert updated(moved).rejected["new.stl"] == "changed while it was being indexed"


def test_a_folder_that_is_not_an_index_is_left_alone(moved):
    before = sorted(moved.rglob("*"))
    for out in (moved / "parts", moved):
        assert "is not an index" in hert("index", moved / "parts", "--out", out, status=1).output
        assert "not a finished index" in hert("duplicates", out, status=1).output
    assert sorted(moved.rglob("*")) == before


def test_an_empty_or_wholly_broken_folder_does_not_empty_the_index(moved):
    before = stored(moved)
    shutil.rmtree(moved / "parts")
    (moved / "parts").mkdir()
    with pytest.raises(HertError, match="holds no mesh file"):
        updated(moved)
    (moved / "parts/a.stl").touch()
    with pytest.raises(HertError, match="is not what was indexed"):
        updated(moved)
    with pytest.raises(HertError, match=r"a\.stl: empty file"):
        update_index(moved / "parts", moved / "index", {}, 1, drop_missing=True)
    assert stored(moved) == before


def test_a_second_update_is_refused_while_one_runs(moved, monkeypatch):
    refusals = []

    def encode(*_):
        refusals.append(hert("index", moved / "parts", "--out", moved / "index", status=1).output)
        return Failure("broken")

    monkeypatch.setattr(Encoder, "encode", encode)
    (moved / "parts/new.stl").write_text("solid")
    updated(moved)
    assert len(refusals) == 1 and "another `hert index` is updating" in refusals[0]


def test_a_fit_of_another_version_answers_and_is_made_again_from_the_stored_features(moved, monkeypatch):
    whole = stored(moved)
    with monkeypatch.context() as patch:
        patch.setattr(choices, "EmbeddingSpec", partial(EmbeddingSpec, method_version=0))
        updated(moved)
    with open_index(moved / "index") as old:
        assert old.search(old.query_of(GEAR))
        assert updated(moved).made == 0 and stored(moved) == whole
        with old.latest() as new:
            assert new.store.layout.folder != old.store.layout.folder


def test_another_version_of_a_backbone_bars_new_meshes_alone_and_only_until_an_update(moved, monkeypatch):
    monkeypatch.setitem(BACKBONES, "foundation", replace(BACKBONES["foundation"], version=99))
    with open_index(moved / "index") as old:
        assert old.search(old.query_of(BOLT))[0].copy and len(old.surface(old.query_of(GEAR)).faces) > 100
        with pytest.raises(HertError, match="run `hert index` again"):
            old.search(unseen(moved))
    changes = updated(moved)
    assert (changes.made, changes.changed, changes.removed) == (20, 0, [])
    with open_index(moved / "index") as new:
        assert new.search(unseen(moved))[0].path == GEAR


class Moments(torch.nn.Module):
    """A second backbone, which takes points."""

    def __init__(self, _settings):
        super().__init__()

    def forward(self, points):
        return torch.cat([points.abs().mean(1), points.std(1)], 1)


def test_a_further_backbone_is_added_without_running_the_first_again(moved, index, monkeypatch):
    monkeypatch.setitem(BACKBONES, "mvcnn", Backbone(f"{__name__}:Moments", "points", lambda _: False))
    options = [
        "--set",
        "backbones=foundation,mvcnn",
        "--set",
        f"mvcnn.model={index.settings.foundation.model}",
    ]
    with monkeypatch.context() as patch:
        patch.delattr("hert.backbones.foundation.model.Foundation.forward")
        hert("index", moved / "parts", "--out", moved / "index", *options)
    with open_index(moved / "index") as both:
        query = both.query(unseen(moved))
        assert query.features["mvcnn"].shape == (6,)
        np.testing.assert_equal(query.features, both.query_of(GEAR).features)
        assert both.search(query)[0].path == GEAR
        assert not np.array_equal(both.embeddings, index.embeddings)
    with pytest.raises(HertError, match="need no training"):
        updated(moved, backbones=["pointnet"])


def test_siglip_is_one_option_away(moved, tmp_path):
    from transformers import SiglipConfig, SiglipModel

    small = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    config = SiglipConfig(text_config={"vocab_size": 8, **small}, vision_config={"image_size": 64, **small})
    SiglipModel(config).save_pretrained(model := tmp_path / "siglip")
    (model / "preprocessor_config.json").write_text('{"image_mean": [0.5], "image_std": [0.5]}')
    options = ["--set", "backbones=foundation,geometry,siglip", "--set", f"siglip.model={model}"]
    hert("index", moved / "parts", "--out", moved / "index", *options)
    with open_index(moved / "index") as index:
        query = index.query(unseen(moved))
        assert list(query.features) == ["foundation", "geometry", "siglip"]
        np.testing.assert_equal(query.features, index.query_of(GEAR).features)
