"""Meshes that are placed many times -> one list of triangles. Totals are checked before any copy is made."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from typing import TypeVar

import numpy as np

from hert.preprocessing.formats import limits
from hert.preprocessing.mesh import MeshError
from hert.preprocessing.reading.polygons import IN_PLACE, Item, Polygons

Key = TypeVar("Key", bound=Hashable)
Placed = tuple[np.ndarray, np.ndarray, np.ndarray]  # V x 3 vertices, F x 3 faces, N x 4 x 4 places


@dataclass(eq=False)
class Part:
    """Triangles, further parts with a 4 x 4 place each, or both. Many assemblies may share one part."""

    triangles: tuple[np.ndarray, np.ndarray] | None = None  # vertices, and faces with checked indices
    components: list[tuple["Part", np.ndarray]] = field(default_factory=list)
    name: str = ""
    is_item: bool = False  # its components are the shells or faces of one thing

    def graph(self) -> dict["Part", list["Part"]]:
        """This part and all within it, each with its components."""
        graph, pending = {}, [self]
        while pending:
            if (part := pending.pop()) not in graph:
                graph[part] = [component for component, _ in part.components]
                pending += graph[part]
        return graph

    def has_triangles(self) -> bool:
        return any(len(part.triangles[1]) for part in self.graph() if part.triangles)


def flatten(root: Part) -> Polygons:
    top = root
    while not top.name and len(top.components) == 1:
        top = top.components[0][0]
    return replace(_joined(root), name=top.name, items=lambda: _items(root))


def _joined(root: Part) -> Polygons:
    placed = [(*part.triangles, places) for part, places, _ in _walk(root, lambda _: True) if part.triangles]
    return join(placed[::-1])


def _items(root: Part) -> list[Item]:
    return [
        Item(_joined(part), places, name)
        for part, places, name in _walk(root, lambda part: not part.is_item)
        if (part.is_item or part.triangles) and part.has_triangles()
    ]


def _walk(root: Part, enter: Callable[[Part], bool]) -> Iterator[tuple[Part, np.ndarray, str]]:
    """Each part once, with all its places, and with its name or else that of an assembly around it."""
    found, names = defaultdict(list, {root: [IN_PLACE]}), {root: root.name}
    for part in reversed(checked_order(root.graph())):
        if part in found:
            places = np.concatenate(found.pop(part))
            yield part, places, names[part]
            for component, place in part.components if enter(part) else ():
                found[component].append(places @ place)
                names[component] = component.name or names[part]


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
