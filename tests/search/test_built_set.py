import shutil

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader

from hert import HertError, ShapeDataset, build_index, open_index
from hert.datasets.fetch import fetch
from hert.datasets.settings import CatalogSettings
from hert.search.encoding.encoder import Encoder
from hert.search.indexing.indexer import update_index
from hert.search.indexing.update import Changes
from hert.storage.entries import read_entries
from hert.storage.features import read_features
from hert.storage.rows import Rows
from tests.pipeline.workspaces import new_workspace
from tests.search.small import GEAR, SETTINGS, hert


@pytest.fixture(scope="module")
def workspace(tmp_path_factory, model):
    path = tmp_path_factory.mktemp("workspace")
    fetch("demo", path / "raw", CatalogSettings(demo_parts=18, demo_classes=6))
    shutil.copytree(model, path / "model")
    params = {
        "preprocess": SETTINGS["preprocess"],
        "shards": {"count": 1},
        "backbones": {
            "foundation": SETTINGS["foundation"] | {"model": "model"},
            "beside_foundation": ["geometry"],
        },
        "benchmark": {"feature_sets": ["foundation"]},
    }
    workspace = new_workspace(path, "--dataset", "parts=raw", "--up", "z", params=params)
    workspace.run("snakemake", "features", "--cores", "2")
    return path


def test_a_built_set_is_indexed_without_rendering_or_embedding(workspace, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delattr(Encoder, "__init__")
        hert("index", workspace / "data/parts", "--out", tmp_path)
    table = read_features(workspace / "data/parts/features/foundation.h5")
    with open_index(tmp_path) as index:
        assert (index.settings.up, index.part(GEAR).coarse) == ("z", "solid_of_revolution")
        built = table.features["foundation"][list(table.id).index(GEAR)]
        assert np.array_equal(index.query_of(GEAR).features["foundation"], built)
        in_eight_bits = index.query(workspace / "raw" / GEAR).features["foundation"]
        assert np.linalg.norm(in_eight_bits - built) < 0.05 * np.linalg.norm(built)
        assert len(index.surface(index.query_of(GEAR)).faces) > 100
    assert update_index(workspace / "raw", tmp_path, {}, 1) == Changes(18, made=18)


def test_other_features_are_made_from_the_stored_views(workspace, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delattr(Encoder, "encode")
        index = build_index(workspace / "data/parts", tmp_path, settings={"foundation": {"views": 3}})
    with index:
        rendered, stored = index.query(workspace / "raw" / GEAR).features, index.query_of(GEAR).features
        assert np.array_equal(rendered["foundation"], stored["foundation"])
        np.testing.assert_allclose(rendered["geometry"], stored["geometry"], rtol=1e-6)


def test_a_built_set_keeps_its_up_axis(workspace, tmp_path):
    with pytest.raises(HertError, match="its own up axis"):
        build_index(workspace / "data/parts", tmp_path, up="y")


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_the_dataset_gives_the_stored_arrays_through_loader_workers(workspace, start):
    dataset = ShapeDataset(workspace / "data/parts")
    assert dataset[0]["views"].shape == (12, 112, 112)
    workers = 2 if start == "fork" else 1
    batches = list(DataLoader(dataset, batch_size=4, num_workers=workers, multiprocessing_context=start))
    ids = [id for batch in batches for id in batch["id"]]
    with Rows([workspace / "data/parts/shapes/00.h5"]) as rows:
        assert ids == rows.ids
        for name in ("views", "points", "voxels"):
            assert np.array_equal(torch.cat([batch[name] for batch in batches]), rows.read(name, ids))


def test_the_dataset_gives_fine_labels_for_training_objects_alone(workspace):
    entries = {entry.path: entry for entry in read_entries(workspace / "data/parts/shapes/catalog.csv")}
    train = ShapeDataset(workspace / "data/parts", "train", arrays=["points"])
    assert {item["id"]: train.fine_classes[item["fine"]] for item in train} == {
        path: entry.fine for path, entry in entries.items() if entry.split == "train"
    }
    assert all(train.coarse_classes[item["coarse"]] == entries[item["id"]].coarse for item in train)
    assert {item["fine"] for item in ShapeDataset(workspace / "data/parts", "query")} == {-1}
    with pytest.raises(HertError, match="not a built data set"):
        ShapeDataset(workspace / "raw")
