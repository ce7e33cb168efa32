"""Faces as a file lists them, and cutting them into triangles."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, pairwise, repeat

import mapbox_earcut
import numpy as np
from numba import njit

from hert.preprocessing.formats import limits
from hert.preprocessing.vectors import Vector, cross, dot, edge

IN_PLACE = np.eye(4)[None]


@dataclass(frozen=True)
class Polygons:
    """What a parser returns. Nothing in it has been checked yet."""

    vertices: np.ndarray  # V x 3
    corners: np.ndarray  # the vertex indices of one face after another, from 0, of any number type
    sizes: np.ndarray | None = None  # corners per face; None if all are triangles
    name: str = ""  # of the product
    items: Callable[[], list["Item"]] = list  # the same faces, as the file groups and places them

    @property
    def triangle_count(self) -> int:
        return len(self.corners) // 3 if self.sizes is None else int(np.maximum(self.sizes - 2, 0).sum())


@dataclass(frozen=True)
class Item:
    """Faces that a file holds together: a solid, an object or a mesh."""

    polygons: Polygons
    places: np.ndarray  # N x 4 x 4
    name: str


def sections(polygons: Polygons, firsts: np.ndarray, keyword: bytes, text: bytes) -> list[Item]:
    """The items of a text format, where a line with the keyword and a name precedes each of these faces."""
    if not 1 < len(firsts) <= limits.PIECES or polygons.sizes is None:
        return []
    names = re.findall(rb"(?i)[\r\n][ \t]*%b\b([^\r\n]*)" % keyword, b"\n" + text)
    starts, items = np.append(0, np.cumsum(polygons.sizes)), []
    spans = pairwise([0, *firsts, len(polygons.sizes)])
    for (first, last), name in zip(spans, chain([b""], names, repeat(b"")), strict=False):
        vertices = polygons.vertices[polygons.corners[starts[first] : starts[last]].astype(int)]
        own = Polygons(vertices, np.arange(len(vertices)), polygons.sizes[first:last])
        items += [Item(own, IN_PLACE, name.decode(errors="replace"))] * (len(vertices) > 0)
    return items


@njit(cache=True)
def runs(starts: np.ndarray, sizes: np.ndarray, step: int) -> np.ndarray:
    """`start, start + step, ...`, `size` numbers long, for one start after another."""
    numbers, at = np.empty(sizes.sum(), np.int64), 0
    for run in range(len(starts)):
        for place in range(sizes[run]):
            numbers[at + place] = starts[run] + step * place
        at += sizes[run]
    return numbers


def strip_triangles(strip: np.ndarray) -> np.ndarray:
    """The triangles of a triangle strip, all wound like the first."""
    triangles = np.stack([strip[:-2], strip[1:-1], strip[2:]], axis=1)
    triangles[1::2] = triangles[1::2, ::-1]
    return triangles


def triangulate(vertices: np.ndarray, corners: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Triangles that cover each polygon exactly, concave or not.

    The cuts do not depend on where a polygon's list starts or which way it runs, so that the two sides of
    a double-sided face give the same triangles, and cleaning keeps one.
    """
    ends = np.cumsum(sizes)
    fans, concave = _fans(vertices, corners, ends, int(np.maximum(sizes - 2, 0).sum()))
    rings = (corners[ends[face] - sizes[face] : ends[face]] for face in np.flatnonzero(concave))
    return np.concatenate([fans, *(_clip_ears(vertices, ring) for ring in rings)])


def _clip_ears(vertices: np.ndarray, ring: np.ndarray) -> np.ndarray:
    limits.check_limit(len(ring), limits.CONCAVE_CORNERS, "corners in one concave face")
    ring = np.roll(ring, -ring.argmin())
    if ring[1] > ring[-1]:
        ring = np.roll(ring[::-1], 1)
    flat = np.delete(vertices[ring], np.abs(_normal(vertices, ring)).argmax(), axis=1)
    ears = mapbox_earcut.triangulate_float64(np.ascontiguousarray(flat), np.array([len(ring)], np.uint32))
    return ring[ears].reshape(-1, 3)


@njit(cache=True)
def _fans(vertices: np.ndarray, corners: np.ndarray, ends: np.ndarray, most: int) -> tuple[np.ndarray, ...]:
    """Fan out each polygon from its lowest vertex, and mark those whose fan would fold over."""
    triangles = np.empty((most, 3), np.int32)
    concave = np.zeros(len(ends), np.bool_)
    count = 0
    for face in range(len(ends)):
        ring = corners[ends[face - 1] if face else 0 : ends[face]]
        size = len(ring)
        if size < 3:
            continue
        normal, lowest = _normal(vertices, ring), ring.argmin()
        for hub in range(lowest, lowest + (2 if size == 4 else 1)):  # one diagonal of a quad always works
            concave[face] = False
            for i in range(size - 2):
                a, b, c = ring[hub % size], ring[(hub + i + 1) % size], ring[(hub + i + 2) % size]
                triangles[count + i] = a, b, c
                concave[face] |= dot(cross(edge(vertices, a, b), edge(vertices, a, c)), normal) < 0
            if not concave[face]:
                count += size - 2
                break
    return triangles[:count], concave


@njit(cache=True)
def _normal(vertices: np.ndarray, ring: np.ndarray) -> Vector:
    x = y = z = 0.0
    for i in range(1, len(ring) - 1):
        part = cross(edge(vertices, ring[0], ring[i]), edge(vertices, ring[0], ring[i + 1]))
        x, y, z = x + part[0], y + part[1], z + part[2]
    return x, y, z
