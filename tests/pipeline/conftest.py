import pytest

from hert.datasets.build import build_catalog
from hert.datasets.fetch import fetch
from hert.datasets.settings import CatalogSettings
from hert.storage.entries import write_entries
from tests.pipeline.workspaces import AWKWARD, new_workspace


@pytest.fixture(scope="session")
def unbuilt(tmp_path_factory):
    """18 parts with a labels.csv, committed to git, in folders whose names try the quoting."""
    path = tmp_path_factory.mktemp("unbuilt") / AWKWARD
    settings = CatalogSettings(demo_parts=18, demo_classes=6)
    fetch("demo", path / AWKWARD, settings)
    write_entries(path / AWKWARD / "labels.csv", build_catalog(path / AWKWARD, "demo", settings).entries)
    workspace = new_workspace(path, "--dataset", f"parts={AWKWARD}", "--up", "z")
    workspace.set({"shards": {"count": 2}})
    workspace.run("git", "add", ".")
    workspace.run("git", "commit", "-m", "Start")
    return workspace


@pytest.fixture(scope="session")
def built(unbuilt, tmp_path_factory):
    workspace = unbuilt.copy(tmp_path_factory.mktemp("built") / AWKWARD)
    workspace.output = workspace.run("snakemake", "--cores", "2")
    return workspace


@pytest.fixture(scope="session")
def versioned(built, tmp_path_factory):
    """Built by Snakemake, then recorded by DVC, committed and pushed."""
    folder = tmp_path_factory.mktemp("versioned")
    workspace = built.copy(folder / "workspace")
    workspace.output = workspace.run("dvc", "repro")
    workspace.run("dvc", "remote", "add", "--default", "store", str(folder / "store"))
    workspace.run("dvc", "push")
    workspace.run("git", "add", ".")
    workspace.run("git", "commit", "-m", "Build")
    return workspace


@pytest.fixture
def workspace(built, tmp_path):
    """A built workspace that the test may change."""
    return built.copy(tmp_path / "workspace")


@pytest.fixture
def raw(workspace):
    return workspace.path / AWKWARD
