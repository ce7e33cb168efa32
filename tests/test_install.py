"""hert as users install it: from a wheel or a git URL, in a new environment outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.pipeline import workspaces
from tests.pipeline.workspaces import ENV, Workspace, jobs_built, new_workspace
from tests.search.small import save_model

ROOT = Path(__file__).parents[1]
LIBRARIES = "lib/python3.11/site-packages"
DVC_HOOK = "hert-dvc.pth"

pytestmark = pytest.mark.slow


def run(*command):
    subprocess.run(command, env=ENV, check=True, capture_output=True)


def install(folder, *requirement):
    """The gigabytes of dependencies are borrowed. The checkout is not, as .pth files do not nest."""
    venv.create(folder, symlinks=True)
    borrowed = Path(sysconfig.get_path("purelib"))
    start_up = [file.read_text() for file in borrowed.glob("conda_libraries.pth")]
    (folder / LIBRARIES / "borrowed.pth").write_text("\n".join([str(borrowed), *start_up]))
    offline = ("--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed", "--no-compile")
    run(folder / "bin/python", "-m", "pip", "install", *offline, *requirement)
    for tool in ("snakemake", "dvc"):
        (folder / "bin" / tool).write_text(f'#!/bin/sh\nexec "{folder}/bin/python" -m {tool} "$@"\n')
        (folder / "bin" / tool).chmod(0o755)
    return folder


def files(folder, pattern):
    return {
        file.relative_to(folder).as_posix().removeprefix("hert/"): file.read_bytes()
        for file in folder.glob(pattern)
        if file.is_file() and "__pycache__" not in file.parts
    }


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    source = tmp_path_factory.mktemp("source")
    for folder in ("hert", "preprocessing", "workflow"):
        shutil.copytree(ROOT / folder, source / folder, True, shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "setup.py", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, source)
    for command in (["init"], ["add", "."], ["commit", "-m", "Source"]):
        run("git", "-C", source, *command)
    return source


@pytest.fixture(scope="module")
def from_wheel(source, tmp_path_factory):
    """Built by way of an sdist, from a checkout whose links are text files, as on Windows."""
    folder = tmp_path_factory.mktemp("wheel")
    run("git", "clone", "--config", "core.symlinks=false", source, folder / "clone")
    assert (folder / "clone/hert/preprocessing").is_file()
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, folder / "clone")
    return install(folder / "environment", next(folder.glob("*.whl")))


@pytest.fixture(scope="module")
def from_git(source, tmp_path_factory):
    return install(tmp_path_factory.mktemp("git"), f"git+{source.as_uri()}")


@pytest.fixture
def activate(monkeypatch):
    def activate(environment):
        monkeypatch.setitem(ENV, "PATH", f"{environment / 'bin'}{os.pathsep}{os.defpath}")
        monkeypatch.delitem(ENV, "PYTHONPATH", raising=False)
        home = Workspace(environment).run("python", "-c", "import hert; print(hert.__file__)")
        assert home.startswith(str(environment))

    return activate


def test_a_wheel_and_a_git_url_install_every_file(source, from_wheel, from_git):
    wanted = files(source, "[!.]*/**/*")
    assert {"workflow/main.smk", "preprocessing/sample.py", "search/page/index.html"} <= wanted.keys()
    for environment in (from_wheel, from_git):
        assert files(environment / LIBRARIES, "hert/**/*") == wanted
        assert files(environment / LIBRARIES, "hert*.pth") == {DVC_HOOK: wanted[f"pipeline/{DVC_HOOK}"]}


def test_an_editable_install_needs_no_links(source, tmp_path):
    run("git", "clone", "--config", "core.symlinks=false", source, tmp_path / "clone")
    environment = install(tmp_path / "environment", "--editable", tmp_path / "clone")
    script = "import hert.preprocessing.reading, hert.workflow as w; print(w.RULES)"
    rules = Workspace(environment).run(environment / "bin/python", "-I", "-c", script)
    assert rules.strip() == str(tmp_path / "clone/workflow/main.smk")
    assert (environment / LIBRARIES / DVC_HOOK).is_file()


def test_both_installs_run_the_demo_and_a_search(from_wheel, from_git, activate, tmp_path):
    """Their files are the same, so each builds half of the demo, and they share an index."""
    activate(from_wheel)
    workspace = new_workspace(tmp_path / "workspace")
    workspace.set(
        {"datasets": {"demo": workspaces.TINY | {"catalog": {"demo_parts": 12, "demo_classes": 6}}}}
    )
    assert "shard demo 00" in jobs_built(workspace.run("snakemake", "features"))

    activate(from_git)
    assert "page demo" in jobs_built(workspace.run("dvc", "repro"))
    metrics = json.loads((workspace.path / "results/demo/metrics.json").read_text())
    assert metrics["paper"]["hert"]["map"] > 0

    small = ("--model", save_model(tmp_path / "model"), "--set", "foundation.size=56", "--threads", "1")
    workspace.run("hert", "index", "data/raw/demo", "--out", "parts.index", *small)
    part = min((workspace.path / "data/raw/demo").rglob("*.stl"))
    for environment in (from_git, from_wheel):
        activate(environment)
        answer = json.loads(workspace.run("hert", "search", "parts.index", part, "--json"))
        assert answer["results"][0]["path"].endswith(part.name)
