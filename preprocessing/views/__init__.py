"""Views of a normalised mesh, rendered by Blender."""

from functools import cache

import numpy as np

from hert.preprocessing.mesh import Mesh
from hert.preprocessing.settings import PreprocessSettings
from hert.preprocessing.views.authors import AuthorsStudio
from hert.preprocessing.views.fast import FastStudio

# One scene of each look serves a process for its whole life.
_fast, _authors = cache(FastStudio), cache(AuthorsStudio)


def render_views(mesh: Mesh, settings: PreprocessSettings, device: str = "cpu") -> np.ndarray:
    """VIEWS x size x size uint8 grey."""
    studio = _fast(device) if settings.look == "fast" else _authors(device, settings.samples)
    return studio.views(mesh, settings.size)
