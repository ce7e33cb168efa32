"""Whole builds beside the first release's, and how long it takes to find that nothing is to be done."""

import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from ruamel.yaml import YAML

from benchmarks.measure import SHARED_DATA, Row, seconds
from benchmarks.release import RELEASE, TODAY, Program, released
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
PHASES = ("preprocess", "train", "features", "fit", "all")  # each builds what those before it have left
QUICK = {
    "shards": {"count": 1},
    "backbones": {"pointnet": {"epochs": 10}, "shapenets": {"epochs": 10}},
    "benchmark": {"methods": ["hert"], "seeds": 1},
}
REAL_SETS = {"so-esb": ("unknown", {"catalog": {"counts": "os", "partial": True}}), "so-psb": ("y", {})}


def run(workspace: Path, *command: str) -> None:
    subprocess.run(command, cwd=workspace, env=ENV, check=True, capture_output=True)


def change_params(workspace: Path, changes: dict) -> None:
    YAML().dump(merge(read_params(workspace / "params.yaml"), changes), workspace / "params.yaml")


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        fetch("demo", parts := Path(folder, "parts"), CatalogSettings(demo_parts=18, demo_classes=6))
        next(_beside_release(parts, "z", QUICK, ""))  # so that Numba's compiling is not timed
        yield from _beside_release(parts, "z", QUICK, "18 generated parts; `hert`, one seed")


def long_rows() -> Iterator[Row]:
    for name, (up, changes) in REAL_SETS.items():
        if (archive := SHARED_DATA / f"{name}.tar.xz").exists():
            with tempfile.TemporaryDirectory() as folder, tarfile.open(archive) as files:
                files.extractall(folder, filter="data")
                yield from _beside_release(Path(folder, name), up, changes, name)
    for count in (250, 10_000):
        yield from _rerun_rows(count)
    for tool in ("snakemake", "dvc repro"):
        with tempfile.TemporaryDirectory() as folder:
            init(Path(folder), {}, None)
            yield Row(f"meshes to report, `{tool}`", "the demo", _timed(Path(folder), tool))
    yield from _growth_rows()


def _beside_release(meshes: Path, up: str, changes: dict, about: str) -> Iterator[Row]:
    """Both do the work that the release's params.yaml asks for: its backbones, methods, epochs and seeds."""
    with tempfile.TemporaryDirectory() as folder:
        release, ours, theirs = released(), Path(folder, "today"), Path(folder, "release")
        for program, workspace in (TODAY, ours), (release, theirs):
            program.run("init", workspace, "--dataset", f"{meshes.name}={meshes}", "--up", up)
        change_params(theirs, changes)
        shutil.copy(theirs / "params.yaml", ours)
        change_params(ours, {"backbones": {"beside_foundation": []}})
        times = []
        for phase in PHASES:
            times.append((_cpu_seconds(TODAY, ours, phase), _cpu_seconds(release, theirs, phase)))
            yield Row(f"`snakemake {phase}`", about, *times[-1], note=f"CPU time; baseline: {RELEASE}")
        yield Row("meshes to report", about, *map(sum, zip(*times, strict=True)), note="the sum of those")


def _cpu_seconds(program: Program, workspace: Path, phase: str) -> float:
    before = os.times()
    program.run(phase, "--cores", 1, module="snakemake", cwd=workspace)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def _rerun_rows(count: int) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        workspace, about = Path(folder, "workspace"), f"{count:,} meshes"
        meshes = _copies_of_parts(Path(folder), count)
        init(workspace, {"parts": meshes}, "z")
        change_params(workspace, LIGHT)
        run(workspace, "snakemake")
        run(workspace, "dvc", "repro")
        time.sleep(2)  # hashes of files that have only just been written are not remembered
        for tool in ("snakemake", "dvc repro"):
            yield Row(f"nothing to do, `{tool}`", about, _timed(workspace, tool, repeats=3))
        shutil.copy(meshes / find_meshes(meshes)[0], meshes / f"{find_meshes(meshes)[0]}.copy.stl")
        yield Row("one more mesh, `snakemake features`", about, _timed(workspace, "snakemake features"))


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
