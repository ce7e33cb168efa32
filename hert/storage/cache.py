"""Where a user keeps what can be made again at any time."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    """It may not exist yet, and may not be writable."""
    return Path(os.environ.get("HERT_CACHE") or user_cache_path("hert", appauthor=False))
