"""STL, binary or text, with any number of solids."""

import re
from dataclasses import replace

import numpy as np
from numba import njit

from hert.preprocessing.formats import limits
from hert.preprocessing.formats.contents import to_utf8
from hert.preprocessing.mesh import MeshError
from hert.preprocessing.reading.polygons import Polygons, sections
from hert.preprocessing.reading.tokens import KEYWORD, NUMBER, tokenise

_HEADER_BYTES = 84
_SAMPLE_BYTES = 4096  # that tell text from binary
_TAIL_BYTES = 2**16  # that are searched for the end of the last solid
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])
_FACET_BYTES = _FACET.itemsize
_KEYWORDS = ("loop", "vertex", "endloop", "endfacet", "solid", "endsolid", "end")
_LOOP, _VERTEX, _ENDLOOP, _ENDFACET, _SOLID, _ENDSOLID, _END = range(KEYWORD, KEYWORD + len(_KEYWORDS))
_CONTROL = re.compile(rb"[\x00-\x08]")


def parse_stl(data: memoryview) -> Polygons:
    # A binary file may start with `solid` too. But the top byte of its count of faces is 0 or 1, and text
    # has no such byte.
    start = to_utf8(data[:_SAMPLE_BYTES]).rstrip(b"\0")
    if _size(data) != len(data) and not _CONTROL.search(start) and re.search(rb"(?i)solid|facet", start):
        return _parse_text(to_utf8(data))
    solids: list[np.ndarray] = []
    while not solids or _starts_a_solid(data):
        facets, end = _with_payloads(data) or _binary_facets(data)
        solids.append(facets)
        data = data[end:]
    # Padding or a remark after the last facet is ignored. Further facets mean that the count is wrong.
    if len(data) % _FACET_BYTES == 0 and _looks_like_facets(data):
        raise MeshError(f"more faces than the {len(solids[-1]):,} declared")
    limits.check_limit(sum(map(len, solids)), limits.FACES, "triangles")
    vertices = np.concatenate([facets["corners"] for facets in solids]).reshape(-1, 3)
    return Polygons(vertices, np.arange(len(vertices), dtype=np.int32))


def _declared(data: memoryview) -> int:
    return int.from_bytes(data[80:_HEADER_BYTES], "little")


def _size(data: memoryview) -> int:
    return _HEADER_BYTES + _declared(data) * _FACET_BYTES


def _starts_a_solid(data: memoryview) -> bool:
    """Whether another file was joined on here, which may itself be truncated."""
    has_header = len(data) % _FACET_BYTES != 0 and 0 < _declared(data) <= limits.FACES
    return has_header and _looks_like_facets(data[_HEADER_BYTES:])


def _looks_like_facets(data: memoryview) -> bool:
    first = bytes(data[:_FACET_BYTES])
    return len(set(first)) > 1 and _CONTROL.search(first) is not None


def _binary_facets(data: memoryview) -> tuple[np.ndarray, int]:
    """The facets, and where they end."""
    if len(data) < _HEADER_BYTES:
        raise MeshError("truncated, or not an STL file: shorter than the header")
    declared, present = _declared(data), (len(data) - _HEADER_BYTES) // _FACET_BYTES
    if declared > present:
        raise MeshError(f"truncated, or not an STL file: {declared:,} faces declared, {present:,} present")
    # Exporters that write to a stream cannot go back to fill in the count, and leave it 0.
    if declared == 0 and (len(data) - _HEADER_BYTES) % _FACET_BYTES == 0:
        declared = present
    return np.frombuffer(data, _FACET, declared, _HEADER_BYTES), _HEADER_BYTES + declared * _FACET_BYTES


def _with_payloads(data: memoryview) -> tuple[np.ndarray, int] | None:
    """The facets and their end, if each is followed by as many bytes as its attribute says.

    That is what the format specifies, but most exporters keep a colour there, and no bytes follow.
    """
    if len(data) <= _size(data) or _declared(data) == 0:
        return None
    limits.check_limit(_declared(data), limits.FACES, "triangles")
    content = np.frombuffer(data, np.uint8)
    starts = _facet_starts(content, _declared(data))
    payloads = np.diff(starts) - _FACET_BYTES
    is_whole = len(payloads) == _declared(data) and starts[-1] <= len(data)
    # The sizes must either add up to the file's, or repeat in a way that chance would not explain.
    repeats = len(payloads) > 2 and payloads[0] > 0 and (payloads == payloads[0]).all()
    if not (is_whole and starts[-1] == len(data)) and not (repeats and not _same_attributes(data)):
        return None
    if not is_whole:
        raise MeshError(f"truncated: {_declared(data):,} faces declared, fewer present")
    at_every_byte: np.ndarray = np.ndarray(len(data) - _FACET_BYTES + 1, _FACET, data, strides=(1,))
    return at_every_byte[starts[:-1]], int(starts[-1])


def _same_attributes(data: memoryview) -> bool:
    """Whether all facets have one attribute when read without payloads."""
    return np.ptp(_binary_facets(data)[0]["attribute"]) == 0


@njit(cache=True)
def _facet_starts(content: np.ndarray, count: int) -> np.ndarray:
    """Where each facet that is present would start if payloads follow them, and where the last would end."""
    starts = np.full(count + 1, _HEADER_BYTES, np.int64)
    for facet in range(count):
        end = starts[facet] + _FACET_BYTES
        if end > len(content):
            return starts[: facet + 1]
        starts[facet + 1] = end + content[end - 2] + 256 * content[end - 1]
    return starts


def _parse_text(text: bytes) -> Polygons:
    tokens = tokenise(text, _KEYWORDS)
    kinds = np.append(tokens.kinds, np.full(5, _SOLID, np.uint8))  # room to look past the end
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
    in_two_words = (kinds[last + 4] == _END) & (kinds[last + 5] == _LOOP)
    broken = (sizes < 3) | ~((kinds[last + 4] == _ENDLOOP) | (kinds[last + 4] == _ENDFACET) | in_two_words)
    tokens.refuse_any(broken, last, "a facet is truncated, or its vertices are not followed by `endloop`")
    if len(at) and not _is_closed(text):
        raise MeshError("truncated: the last solid has no `endsolid`")
    polygons = Polygons(
        tokens.values[at[:, None] + np.arange(1, 4)], np.arange(len(at), dtype=np.int32), sizes
    )
    firsts = np.searchsorted(last, tokens.line_starts[:-1][kinds[tokens.line_starts[:-1]] == _SOLID])
    return replace(polygons, items=lambda: sections(polygons, firsts, b"solid", text))


def _is_closed(text: bytes) -> bool:
    """Whether the file ends after an `endsolid` (or `end solid`), rather than inside a further solid."""
    tail = text[-_TAIL_BYTES:].lower()
    tail = tail[max(tail.rfind(b"endloop"), tail.rfind(b"end loop"), 0) :]
    *before, after = re.split(rb"end[ \t]*solid[^\r\n]*", tail)
    return bool(before) and not re.search(rb"solid|facet", after)
