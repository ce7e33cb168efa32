"""Every kind of source runs to scores."""

import json

from hert.storage.features import read_features
from tests.datasets.trees import PRESET_TREES, write_core
from tests.pipeline.workspaces import TINY, new_workspace, stages_built


def test_each_preset_and_a_core_download(tmp_path):
    workspace = new_workspace(tmp_path)
    sets = {name: {"catalog": write(tmp_path / "data/raw" / name)} for name, write in PRESET_TREES.items()}
    sets["core"] = {"preset": "so-ntu", "catalog": write_core(tmp_path / "data/raw/core")}
    listed = {name: {"path": f"data/raw/{name}", **entry} for name, entry in sets.items()}
    params = {**TINY, "datasets": listed, "benchmark": TINY["benchmark"] | {"feature_sets": ["foundation"]}}
    (tmp_path / "params.yaml").write_text(json.dumps(params))

    workspace.run("snakemake", "tables")

    for name in sets:
        scores = json.loads((tmp_path / "results" / name / "metrics.json").read_text())["foundation"]
        assert 0 < scores["hert"]["paper_map"] <= 1
        assert len(read_features(tmp_path / "data" / name / "features/foundation.h5").id) == 18
        assert name in (tmp_path / "tables/tables.md").read_text()


def test_a_features_file_under_dvc(built, tmp_path):
    source = built.path / "data/parts/features/paper.h5"
    workspace = new_workspace(tmp_path, "--dataset", f"mine={source}")

    assert not stages_built(workspace.run("dvc", "repro")) & {"shard", "embed", "train_backbone"}

    ours, theirs = (
        w.path / "results" / n / "metrics.json" for w, n in ((workspace, "mine"), (built, "parts"))
    )
    assert json.loads(ours.read_text())["imported"] == json.loads(theirs.read_text())["paper"]
