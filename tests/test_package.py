"""The wheel is whole, and the packages keep to their imports."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
HEAVY = ["bpy", "open3d", "trimesh", "snakemake", "dvc", "pydantic"]


def test_the_wheel_holds_every_file_of_the_package(tmp_path):
    source = tmp_path / "source"
    for folder in ("hert", "preprocessing", "workflow"):
        shutil.copytree(
            ROOT / folder, source / folder, symlinks=True, ignore=shutil.ignore_patterns("__pycache__")
        )
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, source)
    wanted = {
        f"hert/{file.relative_to(source).as_posix().removeprefix('hert/')}"
        for file in source.glob("*/**/*")
        if file.is_file()
    }
    subprocess.run(
        [sys.executable, "-m", "build", "-nw", "-o", tmp_path, source], check=True, capture_output=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if name.startswith("hert/")} == wanted
    assert {"hert/workflow/main.smk", "hert/preprocessing/sample.py"} <= wanted


@pytest.mark.parametrize(
    ("packages", "barred"),
    [
        (["hert.backbones", "hert.methods", "hert.evaluation", "hert.storage"], HEAVY),
        (["hert.preprocessing"], ["torch", "hert.errors", "hert.storage", "hert.pipeline"]),
        (["hert.cli"], [*HEAVY, "torch", "numpy"]),
    ],
)
def test_packages_import_without(packages, barred):
    script = f"""
import importlib, pkgutil, sys
sys.modules.update(dict.fromkeys({barred}))
for package in {packages}:
    for module in pkgutil.walk_packages(importlib.import_module(package).__path__, package + "."):
        importlib.import_module(module.name)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
