"""A mesh -> its shapes, as yet without features, and what the backbones are to see of it.

Runs in a worker, and imports there what only a worker should load.
"""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from hert.preprocessing.mesh import Mesh
from hert.preprocessing.packing import pack
from hert.preprocessing.settings import THUMBNAIL_VIEW, PreprocessSettings, Up
from hert.search.shapes import Arrays, Shape

FileOrArrays = Path | tuple[np.ndarray, np.ndarray]  # vertices and faces


@dataclass(frozen=True)
class Body:
    """A distinct body that is still to be described."""

    mesh: Mesh
    shape: Shape
    worth_embedding: bool


@dataclass(frozen=True)
class Described:
    shape: Shape
    inputs: Arrays  # by modality; empty if the shape is not to be embedded
    bodies: list[Body] = field(default_factory=list)


@dataclass(frozen=True)
class Describer:
    up: Up
    settings: PreprocessSettings
    modalities: Collection[str] = ()  # with none, nothing is rendered
    views: Collection[int] = ()  # those that some backbone reads

    def file(self, given: FileOrArrays, bodies: bool) -> Described:
        from hert.preprocessing.pose import pose
        from hert.preprocessing.signature import signature
        from hert.search.bodies import read_contents

        found = read_contents(given, bodies=bodies)
        area, known = found.whole.area, Shape(features={}, extents=np.full(3, np.nan))
        shape = replace(known, name=found.name, volume=found.volume)
        if found.part is not found.whole:
            whole_signature = signature(pose(found.whole, self.up).surface)
            shape = replace(shape, share=found.part.area / area, whole_signature=whole_signature)
        members = []
        for body in found.bodies:
            own = {"name": body.name, "count": body.count, "centres": body.centres, "volume": body.volume}
            members.append(
                Body(body.mesh, replace(known, share=body.mesh.area / area, **own), body.worth_embedding)
            )
        return replace(self._posed(found.part, shape), bodies=members)

    def body(self, body: Body) -> Described:
        from hert.preprocessing.axes import natural_extents

        if body.worth_embedding and self.modalities:
            return self._posed(body.mesh, body.shape)
        return Described(_measured(body.mesh, body.shape, natural_extents(body.mesh)), {})

    def _posed(self, mesh: Mesh, shape: Shape) -> Described:
        from hert.preprocessing.sample import arrays_of

        wanted = {"views", *self.modalities} if self.modalities else ()
        arrays = arrays_of(mesh, self.up, self.settings, wanted, views={THUMBNAIL_VIEW, *self.views})
        thumbnail = arrays["views"][THUMBNAIL_VIEW].copy() if wanted else None
        shape = replace(shape, signature=arrays["signature"], thumbnail=thumbnail)
        inputs = {name: arrays[name] for name in self.modalities}
        return Described(_measured(mesh, shape, arrays["extents"]), inputs)


def _measured(mesh: Mesh, shape: Shape, extents: np.ndarray) -> Shape:
    from hert.matching.invariants import invariants

    return replace(shape, extents=extents, area=mesh.area, invariants=invariants(mesh), surface=pack(mesh))
