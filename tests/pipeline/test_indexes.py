"""An index that Snakemake builds in shards."""

import re
import shutil

import pytest

from hert.datasets.fetch import fetch
from hert.datasets.settings import CatalogSettings
from hert.preprocessing.files import find_meshes
from hert.running.validation import merge
from tests.pipeline.workspaces import AWKWARD, new_workspace
from tests.search.small import SETTINGS, save_copy, save_model, stored, truncated_stl, updated


@pytest.fixture
def settings(tmp_path):
    return merge(SETTINGS, {"foundation": {"model": save_model(tmp_path / "model")}})


def workspace_of(folder, **index):
    """It lists no data set."""
    params = {"datasets": None, "indexes": {"library": {"path": "../parts", "shards": 2, **index}}}
    return new_workspace(folder / AWKWARD, params=params)


def made_by_shards(output):
    return sorted(int(count) for count in re.findall(r"Parts in the shard: (\d+)", output))


def test_shards_give_the_index_of_one_machine_and_a_rerun_costs_what_changed(tmp_path, settings):
    parts = tmp_path / "parts"
    fetch("demo", parts / "old", CatalogSettings(demo_parts=12, demo_classes=6))
    (parts / "broken.stl").write_bytes(truncated_stl())
    workspace = workspace_of(tmp_path, settings=settings)
    index = workspace.path / "indexes" / "library"

    output = workspace.run("snakemake", "index", "--cores", "2")
    shares = made_by_shards(output)
    assert len(shares) == 2 and min(shares) > 0 and sum(shares) == 12
    assert "Left out broken.stl" in (workspace.path / "logs/library-index_join.log").read_text()
    assert not list((workspace.path / ".hert").rglob("*.sqlite*"))
    assert "indexes" not in workspace.run("git", "status", "--short")
    updated(tmp_path, **settings)
    at_once = stored(tmp_path)
    shutil.rmtree(tmp_path / "index")
    (tmp_path / "index").symlink_to(index)
    assert stored(tmp_path) == at_once

    save_copy(parts / find_meshes(parts)[-1], parts / "one_more.ply", scale=2)
    output = workspace.run("snakemake", "index", "--cores", "2")
    assert not made_by_shards(output) and "Parts in the index: 13 (1 added" in output

    (parts / "old").rename(parts / "new")
    output = workspace.run("snakemake", "index", "--cores", "2")
    assert made_by_shards(output) == [0, 0] and "12 renamed" in output


def test_a_wrong_setting_or_folder_stops_the_run_before_any_shard(tmp_path):
    workspace = workspace_of(tmp_path, settings={"upp": "z"})
    assert "snakemake index" in workspace.run("snakemake")
    output = workspace.run("snakemake", "index", fails=True)
    assert "indexes.library.settings.upp: unknown key; did you mean 'up'" in output
    workspace = workspace_of(tmp_path / "other")
    assert "parts is not a folder" in workspace.run("snakemake", "index", fails=True)
    assert not list(workspace.path.glob("logs/*shard*"))
