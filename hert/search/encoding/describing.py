"""A mesh -> its shapes, as yet without features, and what the backbones are to see of them.

Runs in a worker, and imports there what only a worker should load.
"""

import sys
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from hert.preprocessing.mesh import Mesh
from hert.preprocessing.packing import pack
from hert.preprocessing.settings import THUMBNAIL_VIEW, PreprocessSettings, Up
from hert.search.shapes import Arrays, Shape

FileOrArrays = Path | tuple[np.ndarray, np.ndarray]  # vertices and faces

_UNMEASURED = Shape(features={}, extents=np.full(3, np.nan))


@dataclass(frozen=True)
class Piece:
    """A file's part or one of its bodies, with what reading the file told of it."""

    mesh: Mesh
    shape: Shape = _UNMEASURED
    posed: bool = True  # only then does it get a signature, views and features


SOUND_PIECE = Piece(
    Mesh(np.diag([1.0, 2, 3, 0])[:, :3], np.array([[3, 1, 0], [3, 0, 2], [3, 2, 1], [0, 1, 2]]))
)


@dataclass(frozen=True)
class Describer:
    up: Up
    settings: PreprocessSettings
    modalities: Collection[str] = ()  # with none, nothing is rendered
    views: Collection[int] = ()  # those that some backbone reads

    def read(self, given: FileOrArrays, bodies: bool) -> list[Piece]:
        """The file's part, and then its distinct bodies."""
        _start_numba()
        from hert.preprocessing.pose import pose
        from hert.preprocessing.signature import signature
        from hert.search.encoding.bodies import read_contents

        found = read_contents(given, bodies=bodies)
        shape = replace(_UNMEASURED, name=found.name, volume=found.volume)
        area = found.whole.area if found.bodies or found.part is not found.whole else np.nan
        if found.part is not found.whole:
            whole_signature = signature(pose(found.whole, self.up).surface)
            shape = replace(shape, share=found.part.area / area, whole_signature=whole_signature)
        pieces = [Piece(found.part, shape)]
        for body in found.bodies:
            shape = replace(_UNMEASURED, name=body.name, volume=body.volume, share=body.mesh.area / area)
            shape = replace(shape, count=body.count, centres=body.centres)
            pieces.append(Piece(body.mesh, shape, body.worth_embedding))
        return pieces

    def describe(self, piece: Piece) -> tuple[Shape, Arrays]:
        """Its shape, and the backbones' inputs by modality, if it is to have features."""
        _start_numba()
        from hert.matching.invariants import invariants
        from hert.preprocessing.axes import natural_extents
        from hert.preprocessing.sample import arrays_of

        mesh = piece.mesh
        shape = replace(piece.shape, area=mesh.area, invariants=invariants(mesh), surface=pack(mesh))
        if not piece.posed:
            return replace(shape, extents=natural_extents(mesh)), {}
        wanted = {"views", *self.modalities} if self.modalities else ()
        arrays = arrays_of(mesh, self.up, self.settings, wanted, views={THUMBNAIL_VIEW, *self.views})
        thumbnail = arrays["views"][THUMBNAIL_VIEW].copy() if wanted else None
        shape = replace(shape, extents=arrays["extents"], signature=arrays["signature"], thumbnail=thumbnail)
        return shape, {name: arrays[name] for name in self.modalities}


@cache
def _start_numba() -> None:
    """It would import SciPy's linear algebra only to see that it is there, a fifth of its start."""
    if "scipy.linalg" not in sys.modules:
        sys.modules["scipy.linalg"] = None  # type: ignore[assignment]
        try:
            import numba.np.arraymath  # noqa: F401
        finally:
            del sys.modules["scipy.linalg"]
