"""Downloading or generating what a preset's folder lacks."""

from pathlib import Path

from hert.datasets.demo.generate import generate_demo
from hert.datasets.settings import CatalogSettings


def fetch(preset: str, root: Path, settings: CatalogSettings) -> None:
    if preset == "demo":
        generate_demo(root, settings)
