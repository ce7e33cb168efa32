"""3MF, through lib3mf: the objects of the build, in millimetres, without supports and slicer modifiers.

lib3mf refuses a whole package for flaws that do not touch its shape, and unpacks without a limit. So the
package is unpacked here, and lib3mf gets a new one that holds nothing but the tidied models.
"""

import ctypes
import re
import tempfile
import zipfile
from collections import defaultdict
from functools import cache
from html import unescape
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import lib3mf
import numpy as np

from hert.preprocessing.formats import limits
from hert.preprocessing.formats.contents import to_utf8, unzip
from hert.preprocessing.mesh import MachineError, MeshError
from hert.preprocessing.reading.assembly import Part, checked_order, flatten
from hert.preprocessing.reading.cleaning import checked_indices
from hert.preprocessing.reading.polygons import Polygons

_MILLIMETRES = {
    "MicroMeter": 1e-3,
    "MilliMeter": 1,
    "CentiMeter": 10,
    "Inch": 25.4,
    "Foot": 304.8,
    "Meter": 1e3,
}
_NOT_GEOMETRY = (".png", ".jpg", ".jpeg", ".gcode", ".pdf")
_SIDE_FILE_BYTES = 16 * 2**20  # of the XML files beside the models, which are parsed into trees
_UNSUPPORTED_EXTENSION = 0x8092  # lib3mf's code for this warning

_OPC = "http://schemas.openxmlformats.org/package/2006"
_MODEL = "http://schemas.microsoft.com/3dmanufacturing/2013/01/3dmodel"
_CONTENT_TYPES = f"""<Types xmlns="{_OPC}/content-types">
<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>
<Default Extension="model" ContentType="application/vnd.ms-package.3dmanufacturing-3dmodel+xml"/></Types>"""

_PATH = re.compile(rb"""(:path\s*=\s*)(["'])([^<]*?)\2""")
_NESTING = re.compile(rb"<(?:\w+:)?(object|component)\s([^<>]*)")
_ATTRIBUTE = re.compile(rb"""\b(id|objectid|path)\s*=\s*["'][\s/0+]*(\d*)""")
# An encoding that no longer holds, repeated or malformed UUIDs, missing pictures, and a bare `&` in a title.
_NEEDLESS = [
    re.compile(pattern)
    for pattern in (
        rb"""\A\s*<\?xml[^<>]*>""",
        rb"""<metadata\s[^<>]*(?<!/)>[^<]*</metadata>""",
        rb"""<\w+:texture2d\s[^<>]*/>""",
        rb""" \w+:UUID=(?:"[^"<]*"|'[^'<]*')| thumbnail="[^"<]*\"""",
    )
]
# A triangle that names one vertex twice.
_COLLAPSED = re.compile(rb"""<triangle\s[^<>]*?\bv[123]=["'](\d+)["'][^<>]*?\sv[123]=["']\1["'][^<>]*/>""")


def parse_3mf(data: memoryview) -> Polygons:
    files = {_part_name(name): content for name, content in unzip(data, _NOT_GEOMETRY).items()}
    library = _library()
    try:
        models = _models(files)
        try:
            model = _load(library, models)
        except lib3mf.ELib3MFException:  # looking for such triangles takes longer than reading the file
            model = _load(library, [_COLLAPSED.sub(b"", text) for text in models])
        return flatten(_build(model, _modifier_triangles(files), _modifier_parts(files)))
    except (lib3mf.ELib3MFException, ElementTree.ParseError, LookupError, ValueError) as error:
        if "bad_alloc" in str(error):
            raise MemoryError from error
        raise MeshError(f"damaged 3MF: {error!s:.200}") from error


@cache
def _library() -> lib3mf.Wrapper:
    try:
        return lib3mf.Wrapper(lib3mf.get_library_path_for_wrapper())
    except lib3mf.ELib3MFException as error:
        raise MachineError(f"lib3mf cannot be loaded: {error}") from error


def _part_name(name: str) -> str:
    """Names in a package are URLs without regard to case."""
    return unquote(name).replace("\\", "/").lstrip("/").lower()


def _side_file(files: dict[str, bytes], name: str) -> ElementTree.Element:
    text = to_utf8(files.get(name, b"<none/>"))
    limits.check_limit(len(text), _SIDE_FILE_BYTES, f"bytes in {name}")
    if b"<!DOCTYPE" in text:  # its entities could expand to any size
        raise MeshError(f"damaged 3MF: {name} has a document type, which 3MF forbids")
    return ElementTree.fromstring(text.decode())


def _models(files: dict[str, bytes]) -> list[bytes]:
    """The root model, then those that it refers to, which it now calls /1.model, /2.model and so on."""
    targets = [
        link.get("Target", "") for link in _side_file(files, "_rels/.rels") if link.get("Type") == _MODEL
    ]
    numbers = {_part_name(targets[0] if targets else "3D/3dmodel.model"): 0}

    def renamed(match: re.Match[bytes]) -> bytes:
        name = _part_name(unescape(match[3].decode()))
        return match[1] + b'"/%d.model"' % numbers.setdefault(name, len(numbers))

    def tidied(name: str) -> bytes:
        if not files.get(name):
            raise MeshError(f"no model in the package: {name!r:.100} is missing")
        text = to_utf8(files[name])
        for needless in _NEEDLESS:
            text = needless.sub(b"", text)
        return text

    root = _PATH.sub(renamed, tidied(next(iter(numbers))))
    models = [root, *map(tidied, list(numbers)[1:])]
    count = sum(text.count(b"objectid") + text.count(b"<object") for text in models)
    limits.check_limit(count, limits.OBJECTS_3MF, "objects, components and build items")
    checked_order(_components(models))  # lib3mf would visit every copy, however many there are
    return models


def _components(models: list[bytes]) -> dict[tuple[int, bytes], list[tuple[int, bytes]]]:
    """The objects that each object is made of. An object is the number of its model and its id there."""
    graph: dict[tuple[int, bytes], list[tuple[int, bytes]]] = {}
    for model, text in enumerate(models):
        inside: list[tuple[int, bytes]] = []
        for tag, attributes in _NESTING.findall(text):
            numbers = dict(_ATTRIBUTE.findall(attributes))
            if tag == b"object":
                inside = graph[model, numbers[b"id"]] = []
            else:
                inside.append((int(numbers.get(b"path") or model), numbers[b"objectid"]))
    return graph


def _load(library: lib3mf.Wrapper, models: list[bytes]) -> lib3mf.Model:
    def links(numbers: range) -> str:
        rows = (f'<Relationship Target="/{n}.model" Id="r{n}" Type="{_MODEL}"/>' for n in numbers)
        return f'<Relationships xmlns="{_OPC}/relationships">{"".join(rows)}</Relationships>'

    model = library.CreateModel()
    reader = model.QueryReader("3mf")
    with tempfile.TemporaryDirectory() as folder:  # the binding's way to read from memory is far slower
        path = Path(folder, "part.3mf")
        with zipfile.ZipFile(path, "w") as package:
            package.writestr("[Content_Types].xml", _CONTENT_TYPES)
            package.writestr("_rels/.rels", links(range(1)))
            package.writestr("_rels/0.model.rels", links(range(1, len(models))))
            for number, text in enumerate(models):
                package.writestr(f"{number}.model", text)
        reader.ReadFromFile(str(path))
    if any(reader.GetWarning(n)[0] == _UNSUPPORTED_EXTENSION for n in range(reader.GetWarningCount())):
        raise MeshError("it needs a 3MF extension that is not read: export it as plain meshes")
    return model


def _modifier_triangles(files: dict[str, bytes]) -> dict[int, list[slice]]:
    """By object, the triangles that PrusaSlicer uses to change settings or to block supports."""
    runs = defaultdict(list)
    for item in _side_file(files, "metadata/slic3r_pe_model.config").findall("object"):
        for volume in item.findall("volume"):
            settings = {entry.get("key"): entry.get("value") for entry in volume.findall("metadata")}
            if settings.get("volume_type", "ModelPart") != "ModelPart" or settings.get("modifier") == "1":
                first, last = int(volume.attrib["firstid"]), int(volume.attrib["lastid"])
                runs[int(item.attrib["id"])].append(slice(first, last + 1))
    return runs


def _modifier_parts(files: dict[str, bytes]) -> set[tuple[int, int]]:
    """(object, component) for the same helpers in Bambu Studio and OrcaSlicer."""
    return {
        (int(item.attrib["id"]), int(part.attrib["id"]))
        for item in _side_file(files, "metadata/model_settings.config").findall("object")
        for part in item.findall("part")
        if part.get("subtype", "normal_part") != "normal_part"
    }


def _build(model: lib3mf.Model, modifiers: dict[int, list[slice]], helpers: set[tuple[int, int]]) -> Part:
    parts: dict[int, Part] = defaultdict(Part)

    def placed(
        use: lib3mf.Component | lib3mf.BuildItem, transform: lib3mf.Transform
    ) -> tuple[Part, np.ndarray]:
        place = np.eye(4)
        place[:3] = np.frombuffer(transform, np.float32).reshape(4, 3).T
        return parts[use.GetObjectResourceID()], place

    objects = model.GetObjects()
    while objects.MoveNext():
        item = objects.GetCurrentObject()
        part, number = parts[item.GetResourceID()], item.GetModelResourceID()
        part.name = item.GetName()
        if item.IsComponentsObject():
            uses = map(item.GetComponent, range(item.GetComponentCount()))
            part.components = [
                placed(use, use.GetTransform())
                for use in uses
                if (number, use.GetObjectResource().GetModelResourceID()) not in helpers
            ]
        elif not item.IsMeshObject() or item.BeamLattice().GetBeamCount():
            raise MeshError("it holds a lattice or an implicit shape: export it as plain meshes")
        elif item.GetType() == lib3mf.ObjectType.Model:  # as opposed to a support
            vertices = _table(item, "getvertices", lib3mf.Position, item.GetVertexCount(), np.float32)
            faces = _table(item, "gettriangleindices", lib3mf.Triangle, item.GetTriangleCount(), np.uint32)
            kept = np.ones(len(faces), bool)
            for run in modifiers.get(number, ()):
                kept[run] = False
            part.triangles = vertices, checked_indices(faces[kept], len(vertices))
    build, items = Part(), model.GetBuildItems()
    while items.MoveNext():
        build.components.append(placed(items.GetCurrent(), items.GetCurrent().GetObjectTransform()))
    scale = _MILLIMETRES[model.GetUnit().name]
    return Part(components=[(build, np.diag([scale, scale, scale, 1]))])


def _table(mesh: lib3mf.MeshObject, function: str, row: type, count: int, dtype: type) -> np.ndarray:
    """Calls lib3mf's C function itself, since the binding would make a Python object of every row."""
    table: np.ndarray = np.empty((count, 3), dtype)
    fill = getattr(mesh._wrapper.lib, f"lib3mf_meshobject_{function}")
    status = fill(mesh._handle, count, ctypes.c_uint64(), table.ctypes.data_as(ctypes.POINTER(row)))
    mesh._wrapper.checkError(mesh, status)
    return table
