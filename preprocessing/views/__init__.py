"""Views of a normalised mesh, rendered by Blender."""

from functools import cache

import numpy as np

from hert.preprocessing.mesh import Mesh
from hert.preprocessing.settings import PreprocessSettings


def render_views(mesh: Mesh, settings: PreprocessSettings, device: str = "cpu") -> np.ndarray:
    """VIEWS x size x size uint8 grey."""
    return studio(settings.look, settings.samples, device).views(mesh, settings.size)


@cache
def studio(look, samples, device):
    from hert.preprocessing.views.authors import AuthorsStudio
    from hert.preprocessing.views.fast import FastStudio

    return FastStudio(device) if look == "fast" else AuthorsStudio(device, samples)
