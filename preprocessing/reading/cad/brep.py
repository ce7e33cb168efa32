"""Open CASCADE's own format, as text or binary. It has no unit."""

import re
from io import BytesIO

from OCP.BinTools import BinTools
from OCP.BRep import BRep_Builder
from OCP.BRepTools import BRepTools
from OCP.TopoDS import TopoDS_Shape

from hert.preprocessing.formats.contents import to_utf8
from hert.preprocessing.mesh import MeshError
from hert.preprocessing.reading.assembly import flatten
from hert.preprocessing.reading.cad.library import open_cascade
from hert.preprocessing.reading.cad.shapes import Converter
from hert.preprocessing.reading.polygons import Polygons

_SECTIONS = rb"Locations|Curve2ds|Curves|Polygon3D|PolygonOnTriangulations|Surfaces|Triangulations|TShapes"
_COUNTS = re.compile(rb"\n(?:" + _SECTIONS + rb") +(\d{1,30})")
_END = re.compile(rb"\*\s+[-+ie]\d+ \d+\s")  # the last shape's list of parts ends, and the root is named


def parse_brep(data: memoryview) -> Polygons:
    shape = TopoDS_Shape()
    with open_cascade():
        if b"Open CASCADE Topology V" in bytes(data[:100]):
            BinTools.Read_s(shape, BytesIO(data))
        else:
            BRepTools.Read_s(shape, BytesIO(_checked_text(data)), BRep_Builder())
        return flatten(Converter().convert(shape))


def _checked_text(data: memoryview) -> bytes:
    """Open CASCADE trusts the counts, and reads on past the end of a truncated file."""
    text = re.sub(rb"\r+\n?", b"\n", to_utf8(data)) + b"\n"
    if b"CASCADE Topology V" not in text[:1000]:
        raise MeshError("not a BREP file: it does not start with `CASCADE Topology`")
    if not _END.match(text, max(text.rfind(b"*"), 0)):
        raise MeshError("truncated: its last line, which names the shape, is missing")
    if any(int(count) > len(text) for count in _COUNTS.findall(text)):
        raise MeshError("truncated or damaged: it declares more items than it has bytes")
    return text
