"""Tiny real workspaces, and running Snakemake, DVC and git in them."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from ruamel.yaml import YAML

from hert.pipeline.params import read_params
from hert.running.validation import merge

ENV = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    **{f"GIT_{role}_NAME": "test" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "test@example.org" for role in ("AUTHOR", "COMMITTER")},
}
AWKWARD = "my \"parts\" {1} $HOME 'été' 零件"
# DVC as it runs from an environment in which hert, and so its start-up hook, is not installed
PLAIN_DVC = (sys.executable, "-c", "import sys, dvc.cli; sys.exit(dvc.cli.main())")
TINY = {
    "preprocess": {"size": 56},
    "shards": {"count": 1},
    "backbones": {
        "beside_foundation": ["geometry"],  # siglip is a large download
        "mvcnn": {"size": 32},
        "pointnet": {"epochs": 1},
        "shapenets": {"epochs": 1},
    },
    "methods": {
        "hert": {"k": 3, "hre": {"hidden": 32, "code": 16, "epochs": 3}, "set": {"width": 8, "epochs": 3}}
    },
    "benchmark": {"feature_sets": ["paper"], "methods": ["hert"], "seeds": 1},
}


@dataclass
class Workspace:
    path: Path

    def run(self, *command, fails=False):
        done = subprocess.run(
            command, cwd=self.path, env=ENV, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        assert (done.returncode != 0) == fails, done.stdout
        return done.stdout

    def start(self, *command):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        command = ("env", "--default-signal=INT", *command)  # which tests run in the background ignore
        return subprocess.Popen(command, cwd=self.path, env=ENV, start_new_session=True, **quiet)

    def set(self, changes):
        file = self.path / "params.yaml"
        YAML().dump(merge(read_params(file), changes), file)

    def commit(self):
        self.run("git", "add", ".")
        self.run("git", "commit", "-m", "Save")

    def push_and_clone(self, folder):
        self.run("dvc", "remote", "add", "--default", "store", str(folder / "store"))
        self.run("dvc", "push")
        self.commit()
        self.run("git", "clone", ".", str(folder / "clone"))
        clone = Workspace(folder / "clone")
        clone.run("dvc", "pull")
        return clone

    def copy(self, path):
        return Workspace(Path(shutil.copytree(self.path, path, symlinks=True)))

    def built_files(self):
        """Everything that DVC versions, by path."""
        files = (file for folder in ("data", "results", "tables") for file in (self.path / folder).rglob("*"))
        return {
            name: file.read_bytes()
            for file in files
            if file.is_file() and not (name := str(file.relative_to(self.path))).startswith("data/raw")
        }


def new_workspace(path, *options, params=TINY):
    path.mkdir(parents=True, exist_ok=True)
    workspace = Workspace(path)
    workspace.run("hert", "init", ".", *options)
    workspace.set(params)
    return workspace


def jobs_built(output):
    """The jobs that did work, each as its words: stage, data set and name."""
    return set(re.findall(r"^Built (.+?) in [\d.]+ s", output, re.MULTILINE))


def stages_built(output):
    return {job.split()[0] for job in jobs_built(output)}


def counted(verb, output):
    """How many objects each job says that it has rendered or embedded."""
    return sorted(int(count) for count in re.findall(rf": (\d+) of \d+ \w+ {verb}", output))
