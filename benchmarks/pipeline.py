"""Whole builds through Snakemake and DVC, and how long each takes to find that nothing is to be done."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from ruamel.yaml import YAML

from benchmarks.measure import Row, seconds
from hert.datasets.fetch import fetch
from hert.datasets.settings import CatalogSettings
from hert.pipeline.params import read_params
from hert.pipeline.workspace import init
from hert.preprocessing.files import find_meshes
from hert.running.validation import merge

ENV = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
# What a run with nothing to do costs depends on the number of files and jobs, not on the size of the models.
LIGHT = {
    "preprocess": {"size": 56},
    "backbones": {"beside_foundation": ["geometry"]},
    "methods": {"hert": {"hre": {"hidden": 16, "code": 8, "epochs": 1}, "set": {"width": 8, "epochs": 1}}},
    "benchmark": {"feature_sets": ["foundation"], "methods": ["hert"], "seeds": 1, "leave_one_out": False},
}


def run(workspace: Path, *command: str) -> None:
    subprocess.run(command, cwd=workspace, env=ENV, check=True, capture_output=True)


def change_params(workspace: Path, changes: dict) -> None:
    YAML().dump(merge(read_params(workspace / "params.yaml"), changes), workspace / "params.yaml")


def rows() -> Iterator[Row]:
    for count in (250, 10_000):
        with tempfile.TemporaryDirectory() as folder:
            workspace = Path(folder, "workspace")
            meshes = _copies_of_parts(Path(folder), count)
            init(workspace, {"parts": meshes}, "z")
            change_params(workspace, LIGHT)
            run(workspace, "snakemake")
            run(workspace, "dvc", "repro")
            time.sleep(2)  # hashes of files that have only just been written are not remembered
            for tool in ("snakemake", "dvc repro"):
                yield Row(f"nothing to do, `{tool}`", f"{count:,} meshes", _timed(workspace, tool, repeats=3))
            shutil.copy(meshes / find_meshes(meshes)[0], meshes / f"{find_meshes(meshes)[0]}.copy.stl")
            yield Row(
                "one more mesh, `snakemake features`",
                f"{count:,} meshes",
                _timed(workspace, "snakemake features"),
            )


def long_rows() -> Iterator[Row]:
    for tool in ("snakemake", "dvc repro"):
        with tempfile.TemporaryDirectory() as folder:
            init(Path(folder), {}, None)
            yield Row(f"meshes to report, `{tool}`", "the demo", _timed(Path(folder), tool))
    yield from _growth_rows()


def _growth_rows() -> Iterator[Row]:
    """The stages before fitting, at ModelNet40's size and ten times it, less rendering and embedding."""
    for count in (10_000, 100_000):
        with tempfile.TemporaryDirectory() as folder:
            workspace = Path(folder, "workspace")
            init(workspace, {"parts": _copies_of_parts(Path(folder), count)}, "z")
            change_params(workspace, LIGHT)
            yield Row(
                "catalog to features, `snakemake`",
                f"{count:,} meshes",
                _timed(workspace, "snakemake features"),
            )
            yield Row(
                "then nothing to do", f"{count:,} meshes", _timed(workspace, "snakemake features", repeats=2)
            )


def _timed(workspace: Path, command: str, repeats: int = 1) -> float:
    return seconds(lambda: run(workspace, *command.split()), repeats)


def _copies_of_parts(folder: Path, count: int) -> Path:
    """Files with 42 distinct contents, which are quick to build, since copies are rendered once."""
    fetch("demo", folder / "parts", CatalogSettings(demo_parts=84))
    parts = find_meshes(folder / "parts")[::2]
    for number in range(count):
        part = Path(parts[number % len(parts)])
        (folder / "meshes" / part.parent).mkdir(parents=True, exist_ok=True)
        (folder / "meshes" / part.with_stem(str(number))).hardlink_to(folder / "parts" / part)
    return folder / "meshes"
