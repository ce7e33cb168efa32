"""STL, binary or text, with any number of solids."""

import re

import numpy as np

from hert.preprocessing.formats import limits
from hert.preprocessing.formats.contents import to_utf8
from hert.preprocessing.mesh import MeshError
from hert.preprocessing.reading.polygons import Polygons
from hert.preprocessing.reading.tokens import KEYWORD, NUMBER, tokenise

_HEADER_BYTES = 84
_SAMPLE_BYTES = 4096  # that tell text from binary
_TAIL_BYTES = 2**16  # that are searched for the end of the last solid
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])
_KEYWORDS = ("loop", "vertex", "endloop", "solid", "endsolid")
_LOOP, _VERTEX, _ENDLOOP, _SOLID, _ENDSOLID = range(KEYWORD, KEYWORD + len(_KEYWORDS))
_CONTROL = re.compile(rb"[\x00-\x08]")


def parse_stl(data: memoryview) -> Polygons:
    # Binary files may start with `solid` too, but their count of faces, being under the limit, holds a
    # byte that text does not.
    start = to_utf8(data[:_SAMPLE_BYTES]).rstrip(b"\0")
    if _size(data) != len(data) and not _CONTROL.search(start) and re.search(rb"(?i)solid|facet", start):
        return _parse_text(to_utf8(data))
    solids: list[np.ndarray] = []
    while not solids or _starts_a_solid(data):
        solids.append(_binary_facets(data))
        data = data[_HEADER_BYTES + solids[-1].nbytes :]
    # Padding and closing remarks are common, but what has the size and look of facets is neither.
    if len(data) % _FACET.itemsize == 0 and _looks_like_facets(data):
        raise MeshError(f"more faces than the {len(solids[-1]):,} declared")
    limits.check_limit(sum(map(len, solids)), limits.FACES, "triangles")
    vertices = np.concatenate([facets["corners"] for facets in solids]).reshape(-1, 3)
    return Polygons(vertices, np.arange(len(vertices), dtype=np.int32))


def _declared(data: memoryview) -> int:
    return int.from_bytes(data[80:_HEADER_BYTES], "little")


def _size(data: memoryview) -> int:
    return _HEADER_BYTES + _declared(data) * _FACET.itemsize


def _starts_a_solid(data: memoryview) -> bool:
    """Whether another file was joined on here, which may itself be truncated."""
    has_header = len(data) % _FACET.itemsize != 0 and 0 < _declared(data) <= limits.FACES
    return has_header and _looks_like_facets(data[_HEADER_BYTES:])


def _looks_like_facets(data: memoryview) -> bool:
    first = bytes(data[: _FACET.itemsize])
    return len(set(first)) > 1 and _CONTROL.search(first) is not None


def _binary_facets(data: memoryview) -> np.ndarray:
    if len(data) < _HEADER_BYTES:
        raise MeshError("truncated, or not an STL file: shorter than the header")
    declared, present = _declared(data), (len(data) - _HEADER_BYTES) // _FACET.itemsize
    if declared > present:
        raise MeshError(f"truncated, or not an STL file: {declared:,} faces declared, {present:,} present")
    # Exporters that write to a stream cannot go back to fill in the count, and leave it 0.
    if declared == 0 and (len(data) - _HEADER_BYTES) % _FACET.itemsize == 0:
        declared = present
    return np.frombuffer(data, _FACET, declared, _HEADER_BYTES)


def _parse_text(text: bytes) -> Polygons:
    tokens = tokenise(text, _KEYWORDS)
    kinds = np.append(tokens.kinds, np.full(4, _SOLID, np.uint8))  # room to look past the end
    at = np.flatnonzero(kinds == _VERTEX)
    # `vertex` may also be part of a solid's name.
    line_start = tokens.line_starts[np.searchsorted(tokens.line_starts, at, side="right") - 1]
    in_loop = (kinds[at - 1] == _LOOP) | (kinds[at - 1] == NUMBER) & (kinds[at - 4] == _VERTEX)
    at = at[in_loop | (kinds[line_start] < _SOLID)]
    numbers = (kinds[at + 1] == NUMBER) & (kinds[at + 2] == NUMBER) & (kinds[at + 3] == NUMBER)
    tokens.refuse_any(~numbers, at, "a vertex is truncated, or a coordinate is NaN or not a number")
    closes = kinds[at + 4] != _VERTEX
    sizes = np.diff(np.flatnonzero(closes), prepend=-1)
    last = at[closes]
    broken = (sizes < 3) | (kinds[last + 4] != _ENDLOOP)
    tokens.refuse_any(broken, last, "a facet is truncated, or its vertices are not followed by `endloop`")
    if len(at) and not _is_closed(text):
        raise MeshError("truncated: the last solid has no `endsolid`")
    return Polygons(tokens.values[at[:, None] + np.arange(1, 4)], np.arange(len(at), dtype=np.int32), sizes)


def _is_closed(text: bytes) -> bool:
    """Whether the file ends after an `endsolid` (or `end solid`), rather than inside a further solid."""
    *before, after = re.split(rb"end ?solid[^\r\n]*", text[-_TAIL_BYTES:].lower().rpartition(b"endloop")[2])
    return bool(before) and not re.search(rb"solid|facet", after)
