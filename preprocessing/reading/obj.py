"""Wavefront OBJ: its `v`, `f` and `o` statements. Materials, and so other files, are never opened."""

from dataclasses import replace

import numpy as np

from hert.preprocessing.formats.contents import to_utf8
from hert.preprocessing.mesh import MeshError
from hert.preprocessing.reading.polygons import Polygons, runs, sections
from hert.preprocessing.reading.tokens import KEYWORD, NUMBER, SLASHED, WORD, Tokens, tokenise

_KEYWORDS = ("v", "f", "fo", "surf", "call", "o", "vn", "vt", "g", "s", "usemtl")
_VERTEX, _FACE, _OLD_FACE, _SURFACE, _CALL, _OBJECT = range(KEYWORD, KEYWORD + 6)


def parse_obj(data: memoryview) -> Polygons:
    text = to_utf8(data)
    tokens = tokenise(text, _KEYWORDS)
    starts, widths = tokens.line_starts[:-1], np.diff(tokens.line_starts)
    statements = tokens.kinds[starts]
    tokens.refuse_any(statements < WORD, starts, "not an OBJ statement")
    tokens.refuse_any(statements == _SURFACE, starts, "a free-form surface: export the model as polygons")
    tokens.refuse_any(statements == _CALL, starts, "it includes another file, which is never read")

    is_vertex = statements == _VERTEX
    tokens.refuse_any(is_vertex & (widths < 4), starts, "a vertex is truncated: it needs three coordinates")
    coordinates = starts[is_vertex, None] + np.arange(1, 4)  # a weight or a colour may follow
    vertices = np.where(tokens.kinds[coordinates] == NUMBER, tokens.values[coordinates], np.nan)

    is_face = (statements == _FACE) | (statements == _OLD_FACE)
    if is_face[-1:].any() and _ends_inside_a_face(text, tokens):
        raise MeshError("truncated inside its last face")
    sizes = widths[is_face] - 1
    at = runs(starts[is_face] + 1, sizes, 1)
    indices = tokens.values[at]
    tokens.refuse_any((tokens.kinds[at] > SLASHED) | (indices == 0), at, "vertex indices count from 1")
    if (indices < 0).any():  # these count back from the last vertex before their face
        indices += (indices < 0) * np.repeat(np.cumsum(is_vertex)[is_face] + 1, sizes)
    polygons = Polygons(vertices, indices - 1, sizes)
    return replace(
        polygons, items=lambda: sections(polygons, np.cumsum(is_face)[statements == _OBJECT], b"o", text)
    )


def _ends_inside_a_face(text: bytes, tokens: Tokens) -> bool:
    """OBJ declares no counts, so a cut shows only in a last line that is not a whole face."""
    corners = tokens.kinds[tokens.line_starts[-2] + 1 :]
    if len(corners) < 3:
        return not text.endswith((b"\n", b"\r"))
    return text.rstrip().endswith(b"\\") or (corners[-1] != corners[-2] and not text[-1:].isspace())
