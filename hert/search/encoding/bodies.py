"""One read of a file -> the part, its name and volume, and its distinct bodies. Runs in a worker.

After a change to what is found, raise ISOLATION_VERSION in spec.py.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from hert.preprocessing.bodies import Body, bodies_of
from hert.preprocessing.formats import unit_of
from hert.preprocessing.isolation import isolate
from hert.preprocessing.mesh import Mesh
from hert.preprocessing.motion import moved
from hert.preprocessing.reading import read_arrays, read_file
from hert.preprocessing.solids import total_volume, volume

MOST_BODIES = 5_000
MOST_EMBEDDED = 200
LONGEST_NAME = 200
PLAIN = 100  # triangles: blocks, pads and bars have no more, and would all look alike
DOMINANT = 0.8  # a body with this share of the area looks like its file
ALIKE = 0.02  # bodies are aligned if their areas and spreads differ by less than this share
MISSES = 3  # alignments that may fail in one file, and as many again for each body that it declares
UNITLESS_SIZE = 1000  # millimetres: taking a body to be this large keeps the tolerance strict in any unit


@dataclass(frozen=True)
class Member:
    """A distinct body, in the file's unit and axes."""

    mesh: Mesh
    name: str
    volume: float
    centres: np.ndarray  # N x 3, of each copy's surface
    worth_embedding: bool

    @property
    def count(self) -> int:
        return len(self.centres)


@dataclass(frozen=True)
class Contents:
    whole: Mesh  # as `read_mesh` gives it
    part: Mesh  # as `isolate` gives it: `whole` itself, unless something was set aside
    name: str
    volume: float  # of the part
    bodies: list[Member]  # the largest first; none if the file is one body, or if they were not asked for


def read_contents(given: Path | tuple[np.ndarray, np.ndarray], *, bodies: bool = True) -> Contents:
    """Of a file, or of vertices and faces. Raises as `read_mesh` does."""
    whole, polygons = read_file(given) if isinstance(given, Path) else read_arrays(*given)
    part, found = isolate(whole), bodies_of(whole, polygons)
    areas, volumes = np.array([(body.area, body.volume) for body in found]).T * [len(b.places) for b in found]
    enclosed = total_volume(areas, volumes) if part is whole else volume(part)
    if len(found) == len(found[0].places) == 1:
        return Contents(whole, part, _name([polygons.name, *found[0].names]), enclosed, [])
    members = []
    if bodies:
        distinct = _distinct(found[:MOST_BODIES], unit_of(given.name) if isinstance(given, Path) else None)
        chosen = _worth_embedding(distinct, part.area)
        members = [Member(b.mesh, _name(b.names), b.volume, b.centres, b in chosen) for b in distinct]
    return Contents(whole, part, _name([polygons.name]), enclosed, members)


def _name(names: Iterable[str]) -> str:
    """One printable line."""
    plain = (
        " ".join("".join(c if c.isprintable() else " " for c in n[:LONGEST_NAME]).split()) for n in names
    )
    return ", ".join(filter(None, dict.fromkeys(plain)))[:LONGEST_NAME]


def _distinct(bodies: list[Body], unit: str | None) -> list[Body]:
    """Merges copies whose triangles differ. One that is missed costs a row, and is still counted."""
    areas = np.log([body.area for body in bodies])
    if not (np.abs(np.diff(areas)) < ALIKE).any():
        return bodies

    from hert.matching.prepared import Prepared, transform
    from hert.matching.relation import relate

    spreads = np.sqrt(np.abs(np.linalg.eigvalsh([body.surface.covariance for body in bodies])))
    measures = np.column_stack([areas, np.log(spreads + 0.01 * spreads[:, 2:])])
    misses = MISSES * (1 + sum(body.declared for body in bodies))
    copies: dict[int, list[tuple[Body, np.ndarray]]] = {}

    @cache
    def prepared(number: int, factor: float) -> Prepared:
        return Prepared(Mesh(bodies[number].mesh.vertices * factor, bodies[number].mesh.faces))

    for number, body in enumerate(bodies):
        firsts = np.fromiter(copies if misses > 0 else (), int)
        gaps = np.abs(measures[firsts] - measures[number]).max(axis=1)
        for first in firsts[np.argsort(gaps)[: min((gaps < ALIKE).sum(), 2)]]:  # a mirror image is as near
            factor = {"mm": 1, "m": 1000}.get(unit or "") or UNITLESS_SIZE / bodies[first].mesh.extents.max()
            a, b = prepared(number, factor), prepared(first, factor)
            if match := relate(a, b, scaled=False, mirrored=False):
                place = a.to_file @ match.pose @ np.linalg.inv(b.to_file)
                copies[first].append((body, transform(place[:3, :3], place[:3, 3] / factor)))
                break
            misses -= 1
        else:
            copies[number] = []
    return [bodies[first].with_copies(others) for first, others in copies.items()]


def _worth_embedding(bodies: list[Body], part_area: float) -> list[Body]:
    """Loose pieces are mostly details of one model, unless all stand apart, as on a print plate."""
    solid = [body for body in bodies if np.isfinite(body.volume)]
    apart = len(solid) == len(bodies) and _stand_apart(bodies)
    parts = [body for body in solid if (body.declared or apart) and len(body.mesh.faces) > PLAIN]
    return [body for body in parts if body.area < DOMINANT * part_area][:MOST_EMBEDDED]


def _stand_apart(bodies: list[Body]) -> bool:
    if sum(len(body.places) for body in bodies) > MOST_EMBEDDED:
        return False
    placed = [moved(body.mesh.vertices, place) for body in bodies for place in body.places]
    low, high = (np.array([end(points, axis=0) for points in placed]) for end in (np.min, np.max))
    meets = ((low[:, None] <= high) & (low <= high[:, None])).all(axis=2)
    return not np.triu(meets, 1).any()
