"""Geomview's OFF, with its ST, C, N, 4 and n prefixes, as text or binary."""

import re

import numpy as np

from hert.preprocessing.formats import limits
from hert.preprocessing.formats.contents import to_utf8
from hert.preprocessing.mesh import MeshError
from hert.preprocessing.reading.polygons import Polygons, runs
from hert.preprocessing.reading.records import TEXT, Field, Records
from hert.preprocessing.reading.tokens import NUMBER, Tokens, tokenise

# The keyword is optional, and ModelNet often has no blank after it: `OFF490 518 0`.
_HEADER = re.compile(
    rb"\s*(?:#[^\r\n]*\s*)*"
    rb"(?:(?P<extras>(?:ST|C|(?-i:N))*)(?P<homogeneous>4)?(?P<any_dimension>n)?OFF"
    rb"(?P<binary>[ \t]+BINARY[^\n]*\n)?)?",
    re.IGNORECASE,
)
_EXTRA_NUMBERS = {b"ST": 2, b"C": 4, b"N": 3}  # after each vertex's position
_INTEGER, _FLOAT = np.dtype(">i4"), np.dtype(">f4")


def parse_off(data: memoryview) -> Polygons:
    header = _HEADER.match(data)
    if header and header["binary"]:
        polygons = _parse_binary(data[header.end() :], header)
    else:
        polygons = _parse_text(to_utf8(data))
    if polygons.vertices.shape[1] == 3:
        return polygons
    return Polygons(polygons.vertices[:, :3] / polygons.vertices[:, 3:], polygons.corners, polygons.sizes)


def _parse_binary(body: memoryview, header: re.Match[bytes]) -> Polygons:
    numbers = np.frombuffer(body, _INTEGER, min(len(body) // 4, 4))
    vertex_count, face_count, start = _counts(numbers, header)
    face = [Field(_INTEGER, _INTEGER), Field(_FLOAT, _INTEGER)]  # corners, colour
    return _parse_stream(body[4 * start :], header, vertex_count, face_count, _FLOAT, face)[0]


def _parse_text(text: bytes) -> Polygons:
    header = _HEADER.match(text)
    if header is None:
        raise MeshError("not an OFF file")
    tokens = tokenise(memoryview(text)[header.end() :], first_line=len((header[0] + b".").splitlines()))
    tokens.values[tokens.kinds != NUMBER] = np.nan
    vertex_count, face_count, start = _counts(tokens.values, header)
    if start - 1 in tokens.line_starts[:4] and start not in tokens.line_starts[:5]:
        start -= 1  # the count of edges, which nothing uses, was left out
    lines = tokens.line_starts[np.searchsorted(tokens.line_starts, start) :]
    widths = np.diff(lines)
    dimension = 4 if header["homogeneous"] else 3
    refusal = None
    if len(widths) >= vertex_count + face_count and (widths[:vertex_count] >= dimension).all():
        vertices = tokens.values[lines[:vertex_count, None] + np.arange(dimension)]
        try:
            return Polygons(vertices, *_face_lines(tokens, lines[vertex_count:], face_count))
        except MeshError as error:
            refusal = error  # reported if the reading below fails too, since this one names the line
    # Records may also share or span lines, if they hold no more than the header announces.
    body = tokens.values[start:].view(np.uint8).data
    try:
        polygons, end = _parse_stream(body, header, vertex_count, face_count, TEXT, [Field(TEXT, TEXT)])
    except MeshError as error:
        raise refusal or error from None
    if end != len(body):
        counts = f"{vertex_count:,} vertices and {face_count:,} faces declared"
        raise refusal or MeshError(f"truncated or damaged: {counts}, in {len(widths):,} lines")
    return polygons


def _counts(numbers: np.ndarray, header: re.Match[bytes]) -> tuple[int, int, int]:
    """Vertices, faces, and how many numbers the header has."""
    skip = 1 if header["any_dimension"] else 0
    counts = numbers[skip : skip + 2]
    if len(numbers) < skip + 3 or not ((counts >= 0) & (counts % 1 == 0)).all():
        raise MeshError("not an OFF file: it does not start with the numbers of vertices, faces and edges")
    if skip and numbers[0] != 3:
        raise MeshError(f"its vertices have {numbers[0]:g} dimensions, not 3")
    limits.check_limit(int(counts[1]), limits.FACES, "faces declared")
    limits.check_limit(int(counts[0]), limits.VERTICES, "vertices declared")
    return int(counts[0]), int(counts[1]), skip + 3


def _face_lines(tokens: Tokens, lines: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Corners and sizes of faces that have a line each, which may end in a colour."""
    starts, widths = lines[:-1], np.diff(lines)
    sizes = tokens.values[starts]
    is_face = (sizes >= 0) & (sizes < widths) & (sizes == np.floor(sizes))
    tokens.refuse_any(
        ~is_face[:count], starts[:count], "a face is truncated or has a wrong number of corners"
    )
    surplus = is_face[count:] & (sizes[count:] >= 3)
    tokens.refuse_any(surplus, starts[count:], f"more faces than the {count:,} declared")
    sizes = sizes[:count].astype(np.int64)
    return tokens.values[runs(starts[:count] + 1, sizes, 1)], sizes


def _parse_stream(
    body: memoryview,
    header: re.Match[bytes],
    vertex_count: int,
    face_count: int,
    real: np.dtype,
    face: list[Field],
) -> tuple[Polygons, int]:
    dimension = 4 if header["homogeneous"] else 3
    extras = sum(count for name, count in _EXTRA_NUMBERS.items() if name in (header["extras"] or b"").upper())
    vertices = Records(body, 0, vertex_count, [Field(real)] * (dimension + extras), "vertices")
    faces = Records(body, vertices.end, face_count, face, "faces")
    positions = np.column_stack([vertices.column(axis) for axis in range(dimension)])
    return Polygons(positions, *faces.lists(0)), faces.end
