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
from tests.pipeline.workspaces import ENV, jobs_built, new_workspace

ROOT = Path(__file__).parents[1]
LIBRARIES = "lib/python3.11/site-packages"

pytestmark = pytest.mark.slow


def run(*command):
    subprocess.run(command, env=ENV, check=True, capture_output=True)


def install(requirement, folder):
    """The gigabytes of dependencies are borrowed. The checkout is not, as .pth files do not nest."""
    venv.create(folder)
    (folder / LIBRARIES / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    offline = ("--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed", "--no-compile")
    run(folder / "bin/python", "-m", "pip", "install", *offline, requirement)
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
    folder = tmp_path_factory.mktemp("wheel")
    run("git", "clone", source, folder / "clone")
    run(sys.executable, "-m", "build", "-nw", "-o", folder, folder / "clone")
    return install(next(folder.glob("*.whl")), folder / "environment")


def test_a_wheel_and_a_git_url_install_every_file(source, from_wheel, tmp_path):
    wanted = files(source, "[!.]*/**/*")
    assert {"workflow/main.smk", "preprocessing/sample.py", "search/page/index.html"} <= wanted.keys()
    for environment in (from_wheel, install(f"git+{source.as_uri()}", tmp_path)):
        assert files(environment / LIBRARIES, "hert/**/*") == wanted


def test_the_installed_package_builds_the_demo_with_both_tools(from_wheel, tmp_path, monkeypatch):
    monkeypatch.setitem(workspaces.ENV, "PATH", f"{from_wheel / 'bin'}{os.pathsep}{os.defpath}")
    monkeypatch.delitem(workspaces.ENV, "PYTHONPATH", raising=False)
    workspace = new_workspace(tmp_path)
    workspace.set(
        {"datasets": {"demo": workspaces.TINY | {"catalog": {"demo_parts": 12, "demo_classes": 6}}}}
    )
    assert workspace.run("python", "-c", "import hert; print(hert.__file__)").startswith(str(from_wheel))

    assert "shard demo 00" in jobs_built(workspace.run("snakemake", "features"))
    assert "page demo" in jobs_built(workspace.run("dvc", "repro"))
    assert json.loads((tmp_path / "results/demo/metrics.json").read_text())["paper"]["hert"]["map"] > 0
