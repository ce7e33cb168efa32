"""Meshes that are placed many times -> one list of triangles. Totals are checked before any copy is made."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import TypeVar

import numpy as np

from hert.preprocessing.formats import limits
from hert.preprocessing.mesh import MeshError
from hert.preprocessing.reading.polygons import Polygons

Key = TypeVar("Key", bound=Hashable)
Placed = tuple[np.ndarray, np.ndarray, np.ndarray]  # V x 3 vertices, F x 3 faces, N x 4 x 4 places


@dataclass(eq=False)
class Part:
    """Triangles, further parts with a 4 x 4 place each, or both. Many assemblies may share one part."""

    triangles: tuple[np.ndarray, np.ndarray] | None = None  # vertices, and faces with checked indices
    components: list[tuple["Part", np.ndarray]] = field(default_factory=list)

    def graph(self) -> dict["Part", list["Part"]]:
        """This part and all within it, each with its components."""
        graph, pending = {}, [self]
        while pending:
            if (part := pending.pop()) not in graph:
                graph[part] = [component for component, _ in part.components]
                pending += graph[part]
        return graph

    def has_triangles(self) -> bool:
        return any(part.triangles for part in self.graph())


def flatten(root: Part) -> Polygons:
    found = defaultdict(list, {root: [np.eye(4)[None]]})
    placed = []
    for part in reversed(checked_order(root.graph())):
        places = np.concatenate(found.pop(part))
        if part.triangles:
            placed.append((*part.triangles, places))
        for component, place in part.components:
            found[component].append(places @ place)
    return join(placed[::-1])


def checked_order(components: Mapping[Key, Sequence[Key]]) -> list[Key]:
    """Each part after its components. Refuses cycles, and assemblies that are too deep or too large."""
    try:
        order = list(TopologicalSorter(components).static_order())
    except CycleError as error:
        raise MeshError("damaged: an assembly contains itself") from error
    counts: dict[Key, int] = {}
    levels: dict[Key, int] = {}
    for part in order:
        inside = components.get(part, ())
        counts[part] = sum(1 + counts[component] for component in inside)
        levels[part] = max((1 + levels[component] for component in inside), default=0)
        limits.check_limit(counts[part], limits.INSTANCES, "components in one assembly")
        limits.check_limit(levels[part], limits.NESTING, "levels in one assembly")
    return order


def join(meshes: Iterable[Placed]) -> Polygons:
    checked = []
    vertex_count = face_count = 0
    for vertices, faces, places in meshes:
        checked.append((vertices, faces, places, vertex_count))
        vertex_count += len(vertices) * len(places)
        face_count += len(faces) * len(places)
        limits.check_limit(face_count, limits.FACES, "triangles with its instances")
        limits.check_limit(vertex_count, limits.VERTICES, "vertices with its instances")
    if not face_count:
        raise MeshError("no faces: it is empty, or has points or lines only")
    all_vertices, all_corners = [], []
    for vertices, faces, places, first in checked:
        linear = places[:, :3, :3]
        all_vertices.append((vertices @ linear.transpose(0, 2, 1) + places[:, None, :3, 3]).reshape(-1, 3))
        copies = faces + (first + len(vertices) * np.arange(len(places))).astype(np.int32)[:, None, None]
        mirrored = np.linalg.det(linear) < 0
        copies[mirrored] = copies[mirrored, :, ::-1]
        all_corners.append(copies.ravel())
    return Polygons(np.concatenate(all_vertices), np.concatenate(all_corners))
