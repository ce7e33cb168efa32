"""Views of a normalised mesh, rendered by Blender."""

from functools import cache

import numpy as np

from hert.preprocessing.mesh import Mesh, MeshError
from hert.preprocessing.settings import PreprocessSettings
from hert.preprocessing.views import blender  # noqa: F401  (it must be the first to import bpy)
from hert.preprocessing.views.authors import AuthorsStudio
from hert.preprocessing.views.cameras import RING
from hert.preprocessing.views.fast import FastStudio
from hert.preprocessing.views.shading import WHITE

LEAST_COVER = 3e-4  # the share of its pixels that the mesh must cover in at least one view

# A process builds the scene of each look once, and uses it for every mesh.
_fast, _authors = cache(FastStudio), cache(AuthorsStudio)


def render_views(
    mesh: Mesh, settings: PreprocessSettings, device: str = "cpu", cameras: np.ndarray = RING
) -> np.ndarray:
    """VIEWS x size x size uint8 grey. The authors' scene has a floor, and keeps its own cameras."""
    views = _fast(device).views(mesh, settings.size, cameras)
    check_views(views)  # on a plain background, so that both looks refuse the same meshes
    if settings.look == "authors":
        return _authors(device, settings.samples).views(mesh, settings.size)
    return views


def check_views(views: np.ndarray) -> None:
    """One blank view is no fault: a flat mesh may be seen from its edge."""
    covered = views < WHITE
    if max(map(np.count_nonzero, covered)) < LEAST_COVER * covered[0].size:
        raise MeshError("its views are blank: it is too thin to see, or stray faces lie far from the rest")
    if covered[:, [0, -1]].any() or covered[:, :, [0, -1]].any():
        raise MeshError("a view is cropped: the render touches the edge of its frame")
