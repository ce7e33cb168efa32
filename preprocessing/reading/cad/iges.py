"""IGES in its usual text form: the surfaces and solids that are not blanked, in millimetres."""

import codecs
import re
import tempfile
from pathlib import Path

from OCP.IFSelect import IFSelect_RetDone
from OCP.IGESControl import IGESControl_Reader
from OCP.IGESGeom import IGESGeom_BoundedSurface, IGESGeom_TrimmedSurface
from OCP.IGESSolid import IGESSolid_Face
from OCP.Interface import Interface_Static

from hert.preprocessing.mesh import MeshError
from hert.preprocessing.reading.assembly import flatten
from hert.preprocessing.reading.cad.shapes import Converter, check_faces, open_cascade, unbuilt
from hert.preprocessing.reading.polygons import Polygons

# A line has 72 columns of data, then a letter for its section and its number within that section.
_DIRECTORY_TYPES = re.compile(rb"^ *(\d+).{64}D *\d*[13579] *$", re.MULTILINE)  # each entity has two lines
_LAST_LINE = re.compile(rb"^S *\d+G *\d+D *(\d+)P *(\d+) +T", re.MULTILINE)
_PARAMETER_LINE = re.compile(rb"P[ \d]{7} *$", re.MULTILINE)
_EXTERNAL = 416
_CONSTRUCTIVE_SOLIDS = range(150, 185)


def parse_iges(data: memoryview) -> Polygons:
    text = bytes(data).removeprefix(codecs.BOM_UTF8)
    text = b"".join(line + b"\n" for line in re.findall(rb"[^\r\n\0\x1a]{1,80}", text) if line.strip())
    _check_text(text)
    with open_cascade(), tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "part.iges")  # this reader takes no stream
        copy.write_bytes(text)
        reader = IGESControl_Reader()
        reader.SetReadVisible(True)
        Interface_Static.SetIVal_s("read.iges.onlyvisible", 1)  # the same, for the members of groups
        if reader.ReadFile(str(copy)) != IFSelect_RetDone:
            raise MeshError("damaged: Open CASCADE finds no shape in it")
        reader.TransferRoots()
        check_faces(*unbuilt(reader, (IGESGeom_TrimmedSurface, IGESGeom_BoundedSurface, IGESSolid_Face)))
        return flatten(Converter().convert(reader.OneShape()))


def _check_text(text: bytes) -> None:
    if text[72:73] not in (b"S", b"G"):
        raise MeshError("not an IGES file, or one in the binary or compressed form: export it as text")
    if (counts := _LAST_LINE.search(text[-1000:])) is None:
        raise MeshError("truncated: its last line, which counts the others, is missing")
    types = [int(number) for number in _DIRECTORY_TYPES.findall(text)]
    if 2 * len(types) < int(counts[1]) or len(_PARAMETER_LINE.findall(text)) < int(counts[2]):
        raise MeshError("truncated or damaged: it has fewer lines than its last one declares")
    if _EXTERNAL in types:
        raise MeshError("it refers to other files, which IGES files may not: export the assembly as one file")
    if any(number in _CONSTRUCTIVE_SOLIDS for number in types):
        raise MeshError("it holds constructive (CSG) solids: export it as surfaces or B-rep solids")
