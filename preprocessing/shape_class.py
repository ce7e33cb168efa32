"""The geometric rule: an object's basic shape, whatever its pose, size and tessellation.

Results are cached: raise SHAPE_RULE_VERSION in hert/datasets/catalog.py with any change to them.
"""

from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hert.preprocessing.mesh import Mesh
from hert.preprocessing.reading import read_mesh
from hert.preprocessing.shape_measures import box_frames, fullness, roundness, squareness
from hert.preprocessing.surface import Surface

REVOLUTION = "solid_of_revolution"
PRISM = "rectangular_prism"
THIN_WALL = "thin_wall"
MISCELLANEOUS = "miscellaneous"
NAMES = (REVOLUTION, PRISM, THIN_WALL, MISCELLANEOUS)

SAMPLES = 40_000
MARGIN = 0.05


class ShapeClass(NamedTuple):
    name: str
    clear: bool  # False if measures that are off by MARGIN could give another class


def classify_file(path: Path) -> ShapeClass:
    """A folder is an OS-*-core object, of which the voxels stand in for the mesh."""
    if not path.is_dir():
        return classify(read_mesh(path))
    from hert.preprocessing.premade import read_voxels

    rng = np.random.default_rng(0)
    points = rng.choice(np.argwhere(read_voxels(path)), SAMPLES) + rng.uniform(-0.5, 0.5, (SAMPLES, 3))
    return _call(_measure(lambda linear: points @ linear.T))


def classify(mesh: Mesh) -> ShapeClass:
    fractions = np.random.default_rng(0).random((2, SAMPLES))

    def sample(linear: np.ndarray) -> np.ndarray:
        return Surface.of(Mesh(mesh.vertices @ linear.T, mesh.faces)).sample(fractions)[0]

    return _call(_measure(sample))


def _measure(sample: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """The arguments of `_name`. `sample(matrix)` gives points on the surface after that linear map."""
    points = sample(np.eye(3))
    points -= points.mean(0)
    scale = points.std()
    points /= scale
    frames = box_frames(points)
    # Sampled again with the longest side shrunk to the middle one, or a bar's ends would get too few points.
    extents = np.ptp(frames[0] @ points.T, axis=1).clip(1e-6)
    shrink = np.maximum(extents, np.median(extents))
    shrunk = sample(frames[0] / scale / shrink[:, None])
    return np.array(
        [roundness(points[::4], frames[0]), squareness(points, frames), *fullness(shrunk, extents)]
    )


def _call(measures: np.ndarray) -> ShapeClass:
    """The class, which is clear if it stays when each measure is moved up or down by MARGIN."""
    nudges = product((1 - MARGIN, 1 + MARGIN), repeat=len(measures))
    names = {_name(*measures * nudge) for nudge in nudges}
    return ShapeClass(_name(*measures), clear=len(names) == 1)


def _name(roundness: float, squareness: float, thickness: float, filling: float, covering: float) -> str:
    if roundness >= 0.82:
        return REVOLUTION
    if squareness >= 0.65 and thickness < 0.24 and covering >= 0.45:
        return THIN_WALL
    if squareness >= 0.5 and filling >= 0.35 and covering >= 0.7:
        return PRISM
    return MISCELLANEOUS
