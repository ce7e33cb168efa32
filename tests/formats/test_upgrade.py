"""A workspace that the first release built and recorded with `dvc repro` comes up to date by one command."""

import json
import shutil
from pathlib import Path

import pytest

from hert.preprocessing.settings import VERSION
from tests.pipeline.workspaces import PLAIN_DVC, Workspace, counted, jobs_built

# With its dvc.yaml, dvc.lock and .hert/prepared. Packed, or the checkout's DVC would adopt its stages.
RECORDED = Path(__file__).parent / "v1/recorded-workspace.tar.xz"

pytestmark = pytest.mark.slow


@pytest.fixture
def old(tmp_path):
    shutil.unpack_archive(RECORDED, tmp_path)
    workspace = Workspace(tmp_path)
    workspace.run("git", "init")
    workspace.run(*PLAIN_DVC, "commit")  # fills DVC's cache
    assert json.loads(workspace.run(*PLAIN_DVC, "status", "--json")) == {}
    return workspace


def test_one_dvc_repro_leaves_nothing_to_do(old):
    assert counted("rendered", old.run("dvc", "repro")) == [12]
    receipt = json.loads((old.path / "data/demo/shapes/.receipts/shard-00.json").read_text())
    assert receipt["code_version"] == VERSION
    assert "Nothing to be done" in old.run("snakemake", "--dry-run")
    assert json.loads(old.run("dvc", "status", "--json")) == {}


@pytest.mark.parametrize("first", [("snakemake", "catalog"), (*PLAIN_DVC, "repro", "catalog")])
def test_without_the_hook_and_the_state_folder_either_tool_takes_it_over(old, first):
    shutil.rmtree(old.path / ".hert")
    assert "label demo" in jobs_built(old.run(*first))
    output = old.run(*PLAIN_DVC, "repro", "preprocess")
    assert counted("rendered", output) == [12]
    assert "label demo" not in jobs_built(output)
