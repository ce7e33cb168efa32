"""STEP (ISO 10303-21), tessellated by Open CASCADE through cascadio. The result is in millimetres.

Open CASCADE leaves out what it cannot make sense of and opens the files that an assembly names, so both
its input and its output are checked here.
"""

import re
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter

import numpy as np

from hert.preprocessing.formats import limits
from hert.preprocessing.formats.contents import to_utf8
from hert.preprocessing.mesh import MeshError
from hert.preprocessing.quiet import silenced
from hert.preprocessing.reading.accessors import Glb
from hert.preprocessing.reading.glb import parse_glb
from hert.preprocessing.reading.polygons import Polygons

_CHORD_ERROR = 0.005  # as a share of each edge's size
_ANGLE = 0.2  # gives a circle 63 sides
_LOST_FACES = 0.01  # the share that may go missing: real parts have slivers too thin to tessellate
_FARTHEST = 1e4  # sizes from the origin, within which float32 holds a part to a thousandth of its size
_MM_PER_GLTF_UNIT = 1000

# Exporters do not always double a quote inside a string, so only one before `,` or `)` closes it.
_STRING_OR_COMMENT = re.compile(rb"(')(?:[^']++|''|'(?!\s*+[,)]))*+'?|/\*.*?(?:\*/|\Z)", re.DOTALL)
_EXTERNAL = re.compile(rb"\b(?:DOCUMENT_FILE|PRODUCT_DEFINITION_WITH_ASSOCIATED_DOCUMENTS)\(")
_COMPONENT = re.compile(rb"NEXT_ASSEMBLY_USAGE_OCCURRENCE\([$',]*#(\d+),#(\d+)")
_SOLID = re.compile(rb"=CLOSED_SHELL\([$',]*\(([#\d,]*)")


def parse_step(data: memoryview, path: object) -> Polygons:
    import cascadio

    text = _without_names(to_utf8(data))
    _check_input(text)
    with silenced():
        glb = cascadio.load(
            text.replace(b";", b";\n"),
            tol_linear=_CHORD_ERROR,
            tol_angular=_ANGLE,
            tol_relative=True,
            merge_primitives=False,
            use_parallel=False,
        )
    if not glb:
        raise MeshError("Open CASCADE finds no shape in it")
    polygons = parse_glb(memoryview(glb))
    _check_output(text, Glb(memoryview(glb)), float(np.ptp(polygons.vertices, axis=0).max()))
    return Polygons(polygons.vertices * _MM_PER_GLTF_UNIT, polygons.corners)


def _without_names(text: bytes) -> bytes:
    """Without comments and blanks, and with every string empty, so that no file's name is passed on."""
    return _STRING_OR_COMMENT.sub(rb"\1\1", text).translate(None, b" \t\r\n").upper()


def _check_input(text: bytes) -> None:
    if not text.startswith(b"ISO-10303-21;"):
        raise MeshError("not a STEP file: it does not start with ISO-10303-21")
    if b"END-ISO-10303-21" not in text:
        raise MeshError("truncated: no END-ISO-10303-21")
    if _EXTERNAL.search(text):
        raise MeshError("it refers to other files, which are never read: export the assembly as one file")
    if missing := set(re.findall(rb"#([1-9]\d*+)(?!=)", text)) - set(re.findall(rb"#0*(\d+)=", text)):
        raise MeshError(f"damaged: entity #{min(missing)[:20].decode()} is used but not defined")
    components = defaultdict(list)
    for assembly, component in _COMPONENT.findall(text):
        components[assembly].append(component)
    instances: dict[bytes, int] = {}
    try:
        for product in TopologicalSorter(components).static_order():
            instances[product] = sum(1 + instances[component] for component in components[product])
            limits.check_limit(instances[product], limits.INSTANCES, "components in one assembly")
    except CycleError as error:
        raise MeshError("damaged: an assembly contains itself") from error


def _check_output(text: bytes, glb: Glb, size: float) -> None:
    """Each of the solids' faces should have become a primitive, and float32 should have been enough."""
    primitives = (primitive for mesh in glb.document["meshes"] for primitive in mesh["primitives"])
    positions = [glb.get("accessors", primitive["attributes"]["POSITION"]) for primitive in primitives]
    faces = sum(shell.count(b"#") for shell in _SOLID.findall(text))
    if len(positions) < (1 - _LOST_FACES) * faces and b"INVISIBILITY(" not in text:
        raise MeshError(f"only {len(positions):,} of its {faces:,} faces could be tessellated")
    if np.abs([position["min"] for position in positions]).max() > _FARTHEST * size:
        raise MeshError(
            "too far from its origin to be tessellated exactly: move it there and export it again"
        )
