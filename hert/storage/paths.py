"""Paths that are stored, and still hold when a folder moves together with what it refers to."""

import os
from pathlib import Path


def relative(path: Path, start: Path) -> str:
    """On Windows no relative path leads to another drive."""
    path, start = path.resolve(), start.resolve()
    return Path(os.path.relpath(path, start) if path.drive == start.drive else path).as_posix()
