"""STEP (ISO 10303-21), plain or compressed, in one file or in several. The result is in millimetres.

Open CASCADE gets each file from memory with every name in it emptied, so it cannot open another. The files
of an assembly are found here, read one by one, and put where the assembly has an empty shape for them.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from io import BytesIO
from pathlib import Path

from OCP.IFSelect import IFSelect_RetDone
from OCP.STEPControl import STEPControl_Reader
from OCP.StepShape import StepShape_Face, StepShape_ManifoldSolidBrep
from OCP.TopoDS import TopoDS_Shape

from hert.preprocessing.formats import limits, step_text, suffix_of
from hert.preprocessing.formats.references import locate, map_referred
from hert.preprocessing.formats.unread import unread_kind
from hert.preprocessing.mesh import MeshError
from hert.preprocessing.reading.assembly import Part, checked_order, flatten
from hert.preprocessing.reading.cad.hidden import COMPONENT, hidden_entities
from hert.preprocessing.reading.cad.library import open_cascade, setting
from hert.preprocessing.reading.cad.shapes import Converter, check_faces, unbuilt
from hert.preprocessing.reading.cad.tessellation import faces_of
from hert.preprocessing.reading.polygons import Polygons

_COMPONENTS = re.compile(COMPONENT.encode() + rb"\([$',]*#(\d+),#(\d+)")
_USED, _DEFINED = re.compile(rb"#([1-9]\d*)(?![\d=])"), re.compile(rb"#0*(\d+)=")
_SOLID_FACES = re.compile(rb"=CLOSED_SHELL\([$',]*\(([#\d,]*)")
_MAY_HAVE_AREA = re.compile(r"^$|BREP|SOLID|SHELL|FACE|SHAPE_REPRESENTATION|GEOMETRIC_SET|MAPPED|OCCURRENCE")


def parse_step(data: memoryview, path: Path) -> Polygons:
    with open_cascade():
        return flatten(_Assembly().read(data, path))


class _Assembly:
    """Reads each file once, however often it is placed."""

    def __init__(self) -> None:
        self._parts: dict[Path, Part | None] = {}  # None while the file is being read
        self._bytes = 0

    def read(self, data: memoryview, path: Path, level: int = 0) -> Part:
        self._parts[path] = None
        data = step_text.unpacked(data)
        self._bytes += len(data)
        limits.check_limit(self._bytes, limits.FILE_BYTES, "bytes in the files of one assembly")
        limits.check_limit(len(self._parts), limits.FILES, "files in one assembly")
        limits.check_limit(level, limits.NESTING, "levels in one assembly")
        text, products = step_text.nameless(data)
        file = _File(text)
        attached = step_text.external_parts(data)
        external = {
            shape.TShape(): self._referred(path, names, level + 1) for shape, names in file.gaps(attached)
        }
        converter = Converter(file.hidden(), dict(external))
        part = converter.convert(file.shape)
        if not level and not part.has_triangles():  # a file that shows nothing is read whole
            converter = Converter(parts=external)
            part = converter.convert(file.shape)
        for product, name in products.items():
            if named := converter.parts.get(file.shape_of(product).TShape()):
                named.name = named.name or name
        self._parts[path] = part
        return part

    def _referred(self, owner: Path, names: list[str], level: int) -> Part:
        models = [name for name in names if suffix_of(name) or unread_kind(name)]
        if not models:
            return Part()
        name = max(models, key=lambda name: suffix_of(name) in step_text.SUFFIXES)
        path = locate(owner, name)
        if suffix_of(name) not in step_text.SUFFIXES:
            raise MeshError(f"its part {name!r:.100} is not a STEP file: export the assembly as one file")
        if path not in self._parts:
            data = map_referred(path)
            try:
                return self.read(data, path, level)
            except MeshError as error:
                raise type(error)(f"{path.name}: {error}") from error
        if (part := self._parts[path]) is None:
            raise MeshError("damaged: an assembly contains itself")
        return part


class _File:
    """One file's shapes, as Open CASCADE builds them from its compact text."""

    def __init__(self, text: bytes) -> None:
        _check_text(text)
        self._components = defaultdict(list)
        for assembly, component in _COMPONENTS.findall(text):
            self._components[int(assembly)].append(int(component))
        checked_order(self._components)
        self._text, self._reader = text, STEPControl_Reader()
        # A file may hold a body twice, as exact surfaces and as triangles. Then only the former are read.
        with setting("read.step.tessellated", "OnNoBRep"):
            if self._reader.ReadStream("", BytesIO(text.replace(b";", b";\n"))) != IFSelect_RetDone:
                raise MeshError("damaged: Open CASCADE finds no shape in it")
            self._reader.TransferRoots()
        self.shape = self._reader.OneShape()
        if unbuilt(self._reader, (StepShape_ManifoldSolidBrep,))[0]:
            raise MeshError("damaged: one of its solids could not be built")
        lost, tried = unbuilt(self._reader, (StepShape_Face,))
        listed = len({face for shell in _SOLID_FACES.findall(text) for face in shell.split(b",")})
        total = max(tried, listed)
        check_faces(total - tried + lost, total)

    def shape_of(self, number: int) -> TopoDS_Shape:
        """A null shape if the entity has none."""
        # The binding cannot look up an entity's shape. Asking for it again returns the one already built.
        model = self._reader.StepModel()
        skipped = max(len(self._ranks) - model.NbEntities(), 0)
        rank = model.NextNumberForLabel(f"#{number}", max(self._ranks.get(number, 0) - skipped, 0))
        if rank and self._reader.TransferOne(rank):
            return self._reader.Shape(self._reader.NbShapes())
        return TopoDS_Shape()

    def gaps(self, attached: dict[int, list[str]]) -> Iterator[tuple[TopoDS_Shape, list[str]]]:
        """The empty shapes that other files fill. A file attached to a part with a body is ignored."""
        shapes = {product: self.shape_of(product) for product in attached}
        placed = {
            name for product, names in attached.items() if not shapes[product].IsNull() for name in names
        }
        for product, names in attached.items():
            if not shapes[product].IsNull():
                if product not in self._components and next(faces_of(shapes[product]), None) is None:
                    yield shapes[product], names
            elif self._components and (lost := [n for n in names if suffix_of(n) and n not in placed]):
                raise MeshError(f"it has no place for its part {lost[0]!r:.100}: export it as one file")

    def hidden(self) -> Callable[[TopoDS_Shape], bool]:
        everywhere, copies = set(), defaultdict(list)
        if b"=INVISIBILITY(" in self._text:
            entities = step_text.Entities(self._text)
            for number in hidden_entities(entities):
                kind = entities.kinds.get(number, "POINT")
                if not _MAY_HAVE_AREA.search(kind) or (shape := self.shape_of(number)).IsNull():
                    continue
                if kind in (COMPONENT, "MAPPED_ITEM"):
                    copies[shape.TShape()].append(shape)
                else:
                    everywhere.add(shape.TShape())
        return lambda shape: (
            shape.TShape() in everywhere or any(map(shape.IsSame, copies.get(shape.TShape(), ())))
        )

    @cached_property
    def _ranks(self) -> dict[int, int]:
        """How many entities precede each one, which spares Open CASCADE a search through all of them."""
        return {int(number): rank for rank, number in enumerate(_DEFINED.findall(self._text))}


def _check_text(text: bytes) -> None:
    """Refuses what would crash Open CASCADE, or make it leave out shapes in silence."""
    if b"END-ISO-10303-21" not in text:
        raise MeshError("truncated: no END-ISO-10303-21")
    if missing := set(_USED.findall(text)) - set(_DEFINED.findall(text)):
        raise MeshError(f"damaged: entity #{min(missing)[:20].decode()} is used but not defined")
