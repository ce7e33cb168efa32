"""Open CASCADE's shapes -> parts with triangles."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from OCP.TopAbs import TopAbs_FACE, TopAbs_SHELL, TopAbs_SOLID
from OCP.TopoDS import TopoDS_Iterator, TopoDS_Shape
from OCP.XSControl import XSControl_Reader

from hert.preprocessing.formats import limits
from hert.preprocessing.mesh import MeshError
from hert.preprocessing.reading.assembly import Part
from hert.preprocessing.reading.cad.tessellation import Tessellator, matrix

_LOST_FACES = 0.01  # the share that Open CASCADE may fail to build: real parts have degenerate slivers


def unbuilt(reader: XSControl_Reader, kinds: tuple[type, ...]) -> tuple[int, int]:
    """How many entities of these kinds the reader failed to turn into shapes, and how many it tried."""
    process = reader.WS().TransferReader().TransientProcess()
    tried = [n for n in range(1, process.NbMapped() + 1) if isinstance(process.Mapped(n), kinds)]
    results = map(process.MapItem, tried)
    return sum(result is None or not result.HasResult() for result in results), len(tried)


def check_faces(lost: int, total: int) -> None:
    """Open CASCADE leaves out what it cannot make sense of, and still reports success."""
    if lost > _LOST_FACES * total:
        raise MeshError(f"damaged: only {total - lost:,} of its {total:,} faces could be built")


@dataclass
class Converter:
    """Shapes are known by their TShape, which all copies of one shape share."""

    is_hidden: Callable[[TopoDS_Shape], bool] = lambda _: False
    parts: dict[object, Part] = field(default_factory=dict)  # may start with stand-ins for some shapes
    _tessellator: Tessellator = field(default_factory=Tessellator)

    def convert(self, shape: TopoDS_Shape) -> Part:
        root = Part(components=self._components([] if shape.IsNull() else [shape], 0))
        self._tessellator.check_loss()
        return root

    def _components(self, shapes: list[TopoDS_Shape], level: int) -> list[tuple[Part, np.ndarray]]:
        limits.check_limit(level, limits.NESTING, "levels in one assembly")
        # Shape types are numbered from compounds down to vertices, so those after a face have no area.
        surfaces = (s for s in shapes if s.ShapeType().value <= TopAbs_FACE.value or s.TShape() in self.parts)
        visible = (shape for shape in surfaces if not self.is_hidden(shape))
        return [(self._part(shape, level), matrix(shape.Location())) for shape in visible]

    def _part(self, shape: TopoDS_Shape, level: int) -> Part:
        key = shape.TShape()
        if key not in self.parts:
            if shape.ShapeType() in (TopAbs_SHELL, TopAbs_FACE):
                self.parts[key] = Part(self._tessellator.triangles(shape, self.is_hidden))
            else:
                children = _children(shape)
                components = self._components(children, level + 1)
                of_sheets = not any(part.components for part, _ in components) and not any(
                    child.ShapeType() == TopAbs_SHELL and child.Closed() for child in children
                )
                self.parts[key] = Part(
                    components=components, is_item=of_sheets or shape.ShapeType() == TopAbs_SOLID
                )
        return self.parts[key]


def _children(shape: TopoDS_Shape) -> list[TopoDS_Shape]:
    """With their places relative to the shape."""
    children, iterator = [], TopoDS_Iterator(shape, True, False)
    while iterator.More():
        children.append(iterator.Value())
        iterator.Next()
    return children
