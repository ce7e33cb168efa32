"""The packages keep to their imports."""

import subprocess
import sys

import pytest

HEAVY = ["bpy", "open3d", "trimesh", "snakemake", "dvc", "pydantic"]


@pytest.mark.parametrize(
    ("packages", "barred"),
    [
        (["hert.backbones", "hert.methods", "hert.evaluation", "hert.storage", "hert.training"], HEAVY),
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
