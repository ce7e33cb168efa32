"""What format version 1 stored still opens whole. The files in v1/ are never made again."""

import json
from pathlib import Path

import pytest
import torch

import hert
from hert.backbones.embedding import load_backbone
from hert.backbones.settings import BackboneSettings
from hert.compute import Compute
from hert.evaluation.comparison import read_comparisons
from hert.evaluation.results import SplitFiles, evaluate
from hert.pipeline.params import read_params, resolve
from hert.pipeline.plan import plan
from hert.pipeline.receipts import ingredients, read_receipt
from hert.storage.digests import Digests
from hert.storage.features import read_features
from hert.storage.seal import intact
from hert.storage.weights import write_weights

V1 = Path(__file__).parent / "v1"
BUILT, RESULTS = V1 / "workspace/data/demo", V1 / "workspace/results/demo"


def test_shards_and_catalog():
    assert intact(BUILT / "shapes/00.h5")
    shapes = hert.ShapeDataset(BUILT)
    assert [item["id"] for item in shapes] == list(read_features(BUILT / "features/foundation.h5").id)
    sizes = [shapes[11][name].shape for name in ("views", "points", "voxels")]
    assert sizes == [(12, 32, 32), (1024, 3), (32, 32, 32)]


def test_features_and_embeddings_give_the_stored_scores(tmp_path):
    files = SplitFiles(BUILT / "features/foundation.h5", sorted(BUILT.glob("embeddings/*.h5")))
    evaluate({"foundation": [files]}, tmp_path)
    now, then = (
        json.loads((folder / "metrics.json").read_text())["foundation"] for folder in (tmp_path, RESULTS)
    )
    assert now == {method: pytest.approx(scores) for method, scores in then.items()}
    assert set(read_comparisons(RESULTS / "scores.h5")[0].results) == set(then)


def test_params_and_receipts(monkeypatch, tmp_path):
    monkeypatch.chdir(V1 / "workspace")
    digests = Digests(tmp_path / "hashes.json")
    jobs = [job for job in plan(resolve(read_params())) if job.receipt.exists()]
    assert len(jobs) == len(list(Path().rglob(".receipts/*.json"))) > 0
    for job in jobs:
        receipt = read_receipt(job)
        # Some jobs have gained files since.
        assert receipt["inputs"].items() <= ingredients(job, digests)["inputs"].items()
        assert receipt["outputs"].items() <= {str(path): digests.of(path) for path in job.outputs}.items()


@pytest.mark.parametrize("name", ["pointnet", "shapenets"])
def test_weights(name, tmp_path):
    """Real weights take megabytes, so their names and shapes stand in for them."""
    shapes = json.loads((V1 / "weight-shapes.json").read_text())[name]
    write_weights(tmp_path / "weights", {key: torch.ones(shape) for key, shape in shapes.items()})
    model = load_backbone(name, BackboneSettings(), tmp_path / "weights", Compute.choose("cpu"))
    assert all((parameter == 1).all() for parameter in model.parameters())
