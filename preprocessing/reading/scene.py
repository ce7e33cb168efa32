"""Where a glTF scene puts its meshes: the node tree, instances and skins."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain

import numpy as np

from hert.preprocessing.formats import limits
from hert.preprocessing.mesh import MeshError
from hert.preprocessing.reading.accessors import Glb, Json

_PARTS = {
    "translation": ("VEC3", [0, 0, 0]),
    "rotation": ("VEC4", [0, 0, 0, 1]),
    "scale": ("VEC3", [1, 1, 1]),
}


class Scene:
    def __init__(self, glb: Glb) -> None:
        self._glb = glb
        self._nodes: list[Json] = glb.document.get("nodes", [])
        limits.check_limit(len(self._nodes), limits.INSTANCES, "nodes")
        joints = {joint for skin in glb.document.get("skins", ()) for joint in skin["joints"]}
        placing = (i for i, node in enumerate(self._nodes) if "mesh" in node or "children" in node)
        self._local = _local_matrices({index: self._nodes[index] for index in chain(placing, joints)})
        children = {child for node in self._nodes for child in node.get("children", ())}
        self._tops = [index for index in range(len(self._nodes)) if index not in children]

    def mesh_nodes(self) -> Iterator[tuple[Json, np.ndarray]]:
        """The visible nodes of the default scene that have a mesh, each with its world matrix."""
        document = self._glb.document
        if not self._nodes:
            yield from (({"mesh": index}, np.eye(4)) for index in range(len(document.get("meshes", ()))))
            return
        roots = self._tops
        if document.get("scenes"):
            roots = self._glb.get("scenes", document.get("scene", 0)).get("nodes", [])
        for index, world, visible in self._walk(roots):
            if visible and "mesh" in self._nodes[index]:
                yield self._nodes[index], world

    def instances(self, node: Json, world: np.ndarray) -> np.ndarray:
        """N x 4 x 4: every place of the node's mesh."""
        attributes = node.get("extensions", {}).get("EXT_mesh_gpu_instancing", {}).get("attributes")
        if not attributes:
            return world[None]
        count = self._glb.get("accessors", next(iter(attributes.values())))["count"]
        limits.check_limit(count, limits.INSTANCES, "instances")
        parts = [
            self._glb.accessor(attributes[name.upper()], kind) if name.upper() in attributes else [default]
            for name, (kind, default) in _PARTS.items()
        ]
        return world @ _compose(count, *(np.array(part, float) for part in parts))

    def joints(self, skin_index: int) -> np.ndarray:
        """J x 4 x 4: how each joint of a skin moves the vertices bound to it."""
        skin = self._glb.get("skins", skin_index)
        self._glb.count(16 * len(skin["joints"]))
        worlds = np.array([self._worlds[joint] for joint in skin["joints"]])
        if "inverseBindMatrices" not in skin:
            return worlds
        inverse = self._glb.accessor(skin["inverseBindMatrices"], "MAT4")[: len(worlds)]
        return worlds @ inverse.reshape(-1, 4, 4).transpose(0, 2, 1)

    @cached_property
    def _worlds(self) -> dict[int, np.ndarray]:
        return {index: world for index, world, _ in self._walk(self._tops)}

    def _walk(self, roots: list[int]) -> Iterator[tuple[int, np.ndarray, bool]]:
        """Refuses a node that is reached twice, as glTF does: that stops cycles and endless copies."""
        identity = np.eye(4)
        pending = [(root, identity, True) for root in reversed(roots)]
        seen = set()
        while pending:
            index, parent, visible = pending.pop()
            node = self._glb.get("nodes", index)
            if index in seen:
                raise MeshError(f"damaged glTF: node {index} is in a cycle or has two parents")
            seen.add(index)
            world = parent @ self._local[index] if index in self._local else parent
            visible &= node.get("extensions", {}).get("KHR_node_visibility", {}).get("visible", True)
            yield index, world, visible
            pending.extend((child, world, visible) for child in reversed(node.get("children", ())))


def _local_matrices(nodes: dict[int, Json]) -> dict[int, np.ndarray]:
    """Only for those that have a transform, so that a file of countless empty nodes takes little memory."""
    moved = {index: node for index, node in nodes.items() if not node.keys().isdisjoint(("matrix", *_PARTS))}
    if not moved:
        return {}
    parts = (
        np.array([node.get(name, default) for node in moved.values()], float)
        for name, (_, default) in _PARTS.items()
    )
    matrices = dict(zip(moved, _compose(len(moved), *parts), strict=True))
    for index, node in moved.items():
        if "matrix" in node:
            matrices[index][:] = np.reshape(node["matrix"], (4, 4)).T @ matrices[index]
    return matrices


def _compose(count: int, translation: np.ndarray, rotation: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """T R S, where R = I + 2 w K + 2 K^2 for the unit quaternion (x, y, z, w), and K v = (x, y, z) x v."""
    x, y, z, w = (rotation / np.linalg.norm(rotation, axis=1, keepdims=True)).T
    zero = np.zeros_like(w)
    k = np.array([zero, -z, y, z, zero, -x, -y, x, zero]).T.reshape(-1, 3, 3)
    matrices = np.zeros((count, 4, 4))
    matrices[:, :3, :3] = (np.eye(3) + 2 * (w[:, None, None] * k + k @ k)) * scale[:, None, :]
    matrices[:, :3, 3] = translation
    matrices[:, 3, 3] = 1
    return matrices
