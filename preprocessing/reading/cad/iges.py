"""IGES in its usual text form: the surfaces and solids that are not blanked, in millimetres."""

import codecs
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from OCP.IFSelect import IFSelect_RetDone
from OCP.IGESControl import IGESControl_Reader
from OCP.IGESGeom import IGESGeom_BoundedSurface, IGESGeom_TrimmedSurface
from OCP.IGESSolid import IGESSolid_Face

from hert.preprocessing.formats.contents import to_utf8
from hert.preprocessing.mesh import MeshError
from hert.preprocessing.reading.assembly import Part, flatten
from hert.preprocessing.reading.cad.library import open_cascade, setting
from hert.preprocessing.reading.cad.shapes import Converter, check_faces, unbuilt
from hert.preprocessing.reading.polygons import Polygons

# A line has 72 columns of data, then a letter for its section and its number within that section.
_DIRECTORY_TYPES = re.compile(rb"^ *(\d+).{64}D *\d*[13579] *$", re.MULTILINE)  # each entity has two lines
_LAST_LINE = re.compile(rb"^S *\d+G *\d+D *(\d+)P *(\d+) +T", re.MULTILINE)
_PARAMETER_LINE = re.compile(rb"P[ \d]{7} *$", re.MULTILINE)
_COLUMNS = 80
_EXTERNAL = 416  # entity types
_CONSTRUCTIVE_SOLIDS = range(150, 185)


def parse_iges(data: memoryview) -> Polygons:
    text = b"".join(line + b"\n" for line in _lines(data))
    _check_text(text)
    with open_cascade(), tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "part.iges")  # this reader takes no stream
        copy.write_bytes(text)
        part = _read(copy, only_visible=True)
        return flatten(part if part.has_triangles() else _read(copy, only_visible=False))


def _read(path: Path, only_visible: bool) -> Part:
    reader = IGESControl_Reader()
    reader.SetReadVisible(only_visible)
    with setting("read.iges.onlyvisible", "On" if only_visible else "Off"):  # the same, within groups
        if reader.ReadFile(str(path)) != IFSelect_RetDone:
            raise MeshError("damaged: Open CASCADE finds no shape in it")
        reader.TransferRoots()
    check_faces(*unbuilt(reader, (IGESGeom_TrimmedSurface, IGESGeom_BoundedSurface, IGESSolid_Face)))
    return Converter().convert(reader.OneShape())


def _lines(data: memoryview) -> Iterator[bytes]:
    """Lines of 80 bytes. Columns count, so a line is decoded only if an editor has made it longer."""
    text = to_utf8(data) if 0 in data[:4] else bytes(data).removeprefix(codecs.BOM_UTF8)
    for padded in text.splitlines():
        line = padded.rstrip(b" \t\0\x1a")
        if len(line) % _COLUMNS:
            line = line.decode(errors="replace").encode("ascii", "replace")
        yield from (line[start : start + _COLUMNS] for start in range(0, len(line), _COLUMNS))


def _check_text(text: bytes) -> None:
    if text[72:73] not in (b"S", b"G"):
        raise MeshError("not an IGES file, or one in the binary or compressed form: export it as text")
    if (counts := _LAST_LINE.search(text[-1000:])) is None:
        raise MeshError("truncated: its last line, which counts the others, is missing")
    types = [int(number) for number in _DIRECTORY_TYPES.findall(text)]
    if 2 * len(types) < int(counts[1]) or len(_PARAMETER_LINE.findall(text)) < int(counts[2]):
        raise MeshError("truncated or damaged: it has fewer lines than its last one declares")
    if _EXTERNAL in types:
        raise MeshError(
            "it refers to other files, which are not read for IGES: export the assembly as one file"
        )
    if any(number in _CONSTRUCTIVE_SOLIDS for number in types):
        raise MeshError("it holds constructive (CSG) solids: export it as surfaces or B-rep solids")
