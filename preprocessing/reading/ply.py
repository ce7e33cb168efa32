"""Stanford PLY, as text or binary of either byte order, with any further elements and properties."""

import re
from dataclasses import dataclass, field

import numpy as np

from hert.preprocessing.formats import limits
from hert.preprocessing.formats.contents import to_utf8
from hert.preprocessing.mesh import MeshError
from hert.preprocessing.reading.polygons import Polygons, strip_triangles
from hert.preprocessing.reading.records import TEXT, Field, Records
from hert.preprocessing.reading.tokens import KEYWORD, NUMBER, tokenise

_HEADER_BYTES = 2**20
_BYTE_ORDERS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}
_SPELLINGS = {
    "i1": "char int8",
    "u1": "uchar uint8",
    "i2": "short int16",
    "u2": "ushort uint16",
    "i4": "int int32",
    "u4": "uint uint32",
    "i8": "int64",
    "u8": "uint64",
    "f4": "float float32",
    "f8": "double float64",
}
_TYPES = {name: code for code, names in _SPELLINGS.items() for name in names.split()}
_INDEX_NAMES = ("vertex_indices", "vertex_index")


@dataclass(frozen=True)
class _Element:
    name: str
    count: int
    fields: list[Field] = field(default_factory=list)
    field_names: list[str] = field(default_factory=list)

    def find(self, *names: str, is_list: bool = False) -> int:
        for number, name in enumerate(self.field_names):
            if name in names and (self.fields[number].length_type is not None) == is_list:
                return number
        raise MeshError(f"its {self.name} element has no property `{names[0]}`")


def parse_ply(data: memoryview) -> Polygons:
    elements, body, lines = _split(data)
    elements = [element for element in elements if element.count and element.fields]
    # Exporters add columns that they do not declare. These can be skipped if each record has its own line.
    by_line = lines is not None and len(lines) - 1 == sum(element.count for element in elements)
    vertices, corners, sizes = np.empty((0, 3)), [np.empty(0, np.int32)], [np.empty(0, np.int64)]
    at = line = 0
    for element in elements:
        own_lines = lines[line:] if by_line and lines is not None else None
        records = Records(body, at, element.count, element.fields, f"`{element.name}` records", own_lines)
        at, line = records.end, line + element.count
        if element.name == "vertex":
            vertices = np.column_stack([records.column(element.find(axis)) for axis in "xyz"])
        elif element.name in ("face", "tristrips"):
            indices, lengths = records.lists(element.find(*_INDEX_NAMES, is_list=True))
            if element.name == "tristrips":
                indices, lengths = _unstrip(indices, lengths)
            corners.append(indices)
            sizes.append(lengths)
    if lines is not None and not by_line and at < len(body):
        raise MeshError("it holds more values than its header declares")
    return Polygons(vertices, np.concatenate(corners), np.concatenate(sizes))


def _split(data: memoryview) -> tuple[list[_Element], memoryview, np.ndarray | None]:
    """The header's elements, the body as binary, and, if it was text, where its lines start and end."""
    is_text = re.search(rb"(?i)[\r\n]\s*format\s+ascii", to_utf8(data[:1024])) is not None
    if is_text:
        data = memoryview(to_utf8(data))
    start = re.match(rb"(?i)\s*ply[ \t]*(\r\n|\r|\n)", data[:1024])
    if start is None:
        raise MeshError("not a PLY file: it does not start with `ply`")
    # A binary body may begin with the byte of a line feed, so the first line says what ends a line.
    line_end = rb"\r" if start[1] == b"\r" else rb"\r?\n"
    end = re.search(rb"(?i)[\r\n][ \t]*end_header[ \t]*" + line_end, data[:_HEADER_BYTES])
    if end is None:
        raise MeshError("truncated: no `end_header`")
    elements = _parse_header(bytes(data[: end.start()]), is_text)
    if not is_text:
        return elements, data[end.end() :], None
    tokens = tokenise(data[end.end() :], ("comment", "obj_info"))
    values, widths = np.where(tokens.kinds == NUMBER, tokens.values, np.nan), np.diff(tokens.line_starts)
    is_data = tokens.kinds[tokens.line_starts[:-1]] < KEYWORD
    if not is_data.all():
        values, widths = values[np.repeat(is_data, widths)], widths[is_data]
    return elements, values.view(np.uint8).data, TEXT.itemsize * np.append(0, np.cumsum(widths))


def _parse_header(header: bytes, is_text: bool) -> list[_Element]:
    elements: list[_Element] = []
    order = None

    def dtype(name: str) -> np.dtype:
        return TEXT if is_text else np.dtype(f"{order}{_TYPES[name]}")

    for number, line in enumerate(header.lower().splitlines(), 1):
        match line.decode("ascii", "replace").split():
            case ["format", name, *_] if name in _BYTE_ORDERS and is_text == (name == "ascii"):
                order = _BYTE_ORDERS[name]
            case ["element", name, count] if order is not None and re.fullmatch(r"\d{1,20}", count):
                limit = limits.FACES if name == "face" else limits.VERTICES
                limits.check_limit(int(count), limit, f"`{name[:40]}` records declared")
                elements.append(_Element(name[:40], int(count)))
            case ["property", "list", length, item, name, *_] if elements and {length, item} <= _TYPES.keys():
                elements[-1].fields.append(Field(dtype(item), dtype(length)))
                elements[-1].field_names.append(name)
            case ["property", item, name, *_] if elements and item in _TYPES:
                elements[-1].fields.append(Field(dtype(item)))
                elements[-1].field_names.append(name)
            case ["format" | "element" | "property", *_]:
                raise MeshError(f"line {number}: not a valid line of a PLY header")
    if sum(element.name == "vertex" for element in elements) != 1:
        raise MeshError("its header must declare one `vertex` element")
    return elements


def _unstrip(indices: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Strips, which end at -1 and with their record, as triangles."""
    limits.check_limit(len(indices), limits.VERTICES, "corners in triangle strips")
    triangles = strip_triangles(np.insert(indices.astype(np.float64), np.cumsum(lengths), -1))
    triangles = triangles[(triangles != -1).all(axis=1)]
    return triangles.ravel(), np.full(len(triangles), 3)
