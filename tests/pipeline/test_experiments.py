"""Handing results on, and DVC's experiments. A features file keeps these builds quick."""

import csv
import json
import shutil

import pytest

from tests.formats.test_version_1 import BUILT
from tests.pipeline.workspaces import PLAIN_DVC, jobs_built, new_workspace, stages_built

FEATURES = BUILT / "features/foundation.h5"
OWN_METHOD = "from hert.methods.controls import cosine\n\ndef fit(task, run):\n    return cosine(task, run)\n"
PARAMS = {
    "methods": {"hert": {"k": 3, "hre": {"hidden": 8, "code": 4, "epochs": 1}, "set": {"epochs": 1}}},
    "benchmark": {"methods": ["hert", "mine:fit"], "seeds": 1, "held_out": False, "leave_one_out": False},
}


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """The features file lies in the workspace, where git ignores it."""
    folder = tmp_path_factory.mktemp("recorded")
    (folder / "data/raw").mkdir(parents=True)
    shutil.copy(FEATURES, folder / "data/raw/set.h5")
    (folder / "mine.py").write_text(OWN_METHOD)
    workspace = new_workspace(folder, "--dataset", "set=data/raw/set.h5", params=PARAMS)
    workspace.run("dvc", "repro")
    workspace.commit()
    return workspace


@pytest.fixture
def workspace(recorded, tmp_path):
    return recorded.copy(tmp_path / "workspace")


def test_a_clone_without_the_raw_data_recomputes_nothing(workspace, tmp_path):
    workspace.set({"datasets": {"set": {"path": shutil.copy(FEATURES, str(tmp_path / "outside.h5"))}}})
    assert not jobs_built(workspace.run("dvc", "repro"))
    clone = workspace.push_and_clone(tmp_path)
    (tmp_path / "outside.h5").unlink()

    output = clone.run("dvc", "repro")

    assert "outside.h5 is not here" in output
    assert "Running stage" not in output
    assert "Nothing to be done" in clone.run("snakemake")
    assert clone.run("git", "status", "--porcelain") == ""


def test_dvc_sees_an_edit_to_a_users_method(workspace):
    (workspace.path / "mine.py").write_text(OWN_METHOD + "# edited\n")
    assert list(json.loads(workspace.run("dvc", "status", "--json"))) == ["fit@set"]
    assert jobs_built(workspace.run("dvc", "repro", "fit")) == {"fit_methods set imported-mine.fit"}


def test_dvc_sees_an_upgrade(workspace, tmp_path):
    upgrade = "from hert.pipeline.stages import STAGES; vars(STAGES['card'])['version'] += 1"
    (tmp_path / "sitecustomize.py").write_text(upgrade)
    upgraded = ("sh", "-c", f'PYTHONPATH="{tmp_path}${{PYTHONPATH:+:$PYTHONPATH}}" dvc repro')
    assert stages_built(workspace.run(*upgraded)) == {"card"}


def test_a_dvc_without_the_hook_checks_in_every_run(workspace):
    shutil.rmtree(workspace.path / ".hert")
    assert not jobs_built(workspace.run(*PLAIN_DVC, "repro"))
    (workspace.path / "mine.py").write_text(OWN_METHOD + "# edited\n")
    assert stages_built(workspace.run(*PLAIN_DVC, "repro", "fit")) == {"fit_methods"}


def test_a_queued_sweep_finds_the_raw_data_and_its_table_fits_a_screen(workspace):
    workspace.run("dvc", "exp", "run", "-S", "benchmark.seedz=2", fails=True)
    width = "benchmark.own_settings.mine_fit.width"
    # The new seed makes the experiments read the raw file.
    workspace.run("dvc", "exp", "run", "--queue", "-S", f"{width}=8,16", "-S", "catalog.seed=1")
    output = workspace.run("dvc", "exp", "run", "--run-all")

    assert output.count("Built label") == 2
    rows = list(csv.DictReader(workspace.run("dvc", "exp", "show", "--csv").splitlines()))
    assert sorted(row[width] for row in rows if row["Experiment"]) == ["16", "8"]
    assert all(float(row["imported.hert.paper_map"]) > 0 for row in rows)
    assert len(rows[0]) <= 12
    assert "methods.hert.k" in workspace.run("dvc", "exp", "show", "--csv", "--keep", ".")
