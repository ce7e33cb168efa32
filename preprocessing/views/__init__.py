"""Views of a normalised mesh, rendered by Blender."""

from collections.abc import Collection
from functools import cache

import numpy as np

from hert.preprocessing.mesh import Mesh, MeshError
from hert.preprocessing.settings import VIEWS, PreprocessSettings
from hert.preprocessing.views import blender  # noqa: F401  (it must be the first to import bpy)
from hert.preprocessing.views.authors import AuthorsStudio
from hert.preprocessing.views.cameras import RING
from hert.preprocessing.views.fast import FastStudio
from hert.preprocessing.views.shading import WHITE

LEAST_COVER = 3e-4  # the share of its pixels that the mesh must cover in at least one view

# A process builds the scene of each look once, and uses it for every mesh.
_fast, _authors = cache(FastStudio), cache(AuthorsStudio)


def render_views(
    mesh: Mesh,
    settings: PreprocessSettings,
    device: str = "cpu",
    cameras: np.ndarray = RING,
    needed: Collection[int] = range(VIEWS),
) -> np.ndarray:
    """VIEWS x size x size uint8 grey, in which those that are not needed may be left white.

    The authors' scene has a floor, and keeps its own cameras.
    """
    views, chosen = np.full((len(cameras), settings.size, settings.size), WHITE, np.uint8), sorted(needed)
    views[chosen] = _fast(device).views(mesh, settings.size, cameras[chosen])
    if not _shows(views[chosen]):  # it may have been seen only from its edge
        views = _fast(device).views(mesh, settings.size, cameras)
    check_views(views)  # on a plain background, so that both looks refuse the same meshes
    if settings.look == "authors":
        return _authors(device, settings.samples).views(mesh, settings.size)
    return views


def check_views(views: np.ndarray) -> None:
    """One blank view is no fault: a flat mesh may be seen from its edge."""
    if not _shows(views):
        raise MeshError("its views are blank: it is too thin to see, or stray faces lie far from the rest")
    if min(views[:, [0, -1]].min(), views[:, :, [0, -1]].min()) < WHITE:
        raise MeshError("a view is cropped: the render touches the edge of its frame")


def _shows(views: np.ndarray) -> bool:
    return any(np.count_nonzero(view < WHITE) >= LEAST_COVER * view.size for view in views)
