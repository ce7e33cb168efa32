"""glTF 2.0, binary or text: the triangles of the default scene, as they stand before any animation."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

import numpy as np

from hert.preprocessing.formats import limits
from hert.preprocessing.mesh import MeshError
from hert.preprocessing.reading.accessors import Glb, Json
from hert.preprocessing.reading.assembly import Placed, join
from hert.preprocessing.reading.cleaning import checked_indices
from hert.preprocessing.reading.polygons import Polygons, strip_triangles
from hert.preprocessing.reading.scene import Scene

_TRIANGLES, _STRIP, _FAN = 4, 5, 6
_DRACO = "KHR_draco_mesh_compression"
_HANDLED = (_DRACO, "KHR_mesh_quantization", "EXT_mesh_gpu_instancing", "KHR_node_visibility")
_ONLY_APPEARANCE = ("_materials_", "_texture_", "_lights_", "_techniques_", "_animation_")

Attributes = Callable[[str, str], np.ndarray]  # name, type -> values


def parse_glb(data: memoryview) -> Polygons:
    return _parse(data, None)


def parse_gltf(data: memoryview, path: Path) -> Polygons:
    return _parse(data, path)


def _parse(data: memoryview, path: Path | None) -> Polygons:
    try:
        glb = Glb(data, path)
        for name in glb.document.get("extensionsRequired", ()):
            if name not in _HANDLED and not any(topic in name for topic in _ONLY_APPEARANCE):
                raise MeshError(f"it needs the glTF extension {name!r:.60}: export it without")
        return join(_placed_primitives(glb))
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
        raise MeshError(f"damaged glTF: {error!r:.200}") from error


def _placed_primitives(glb: Glb) -> Iterator[Placed]:
    """A mesh that many nodes share is decoded once, and none before all that they declare is counted."""
    scene = Scene(glb)
    uses = []
    primitive_count = face_count = 0
    for (mesh, skin, weights), places in _places(glb, scene).items():
        primitives = glb.get("meshes", mesh)["primitives"]
        primitive_count += len(primitives)
        limits.check_limit(primitive_count, limits.INSTANCES, "primitives")
        for primitive in primitives:
            mode = primitive.get("mode", _TRIANGLES)
            if mode in (_TRIANGLES, _STRIP, _FAN) and "POSITION" in primitive["attributes"]:
                listed = primitive.get("indices", primitive["attributes"]["POSITION"])
                corners = glb.get("accessors", listed)["count"]
                face_count += max(corners // 3 if mode == _TRIANGLES else corners - 2, 0) * len(places)
                limits.check_limit(face_count, limits.FACES, "triangles with its instances")
                uses.append((primitive, mode, skin, weights, places))
    for primitive, mode, skin, weights, places in uses:
        attribute, faces = _decode(glb, primitive, mode)
        vertices = attribute("POSITION", "VEC3").astype(np.float64)
        for weight, target in zip(weights, primitive.get("targets", ()), strict=False):
            if weight and "POSITION" in target:
                vertices += weight * glb.accessor(target["POSITION"], "VEC3")
        if skin is not None and "JOINTS_0" in primitive["attributes"]:
            vertices = _skinned(vertices, scene.joints(skin), primitive, attribute)
        faces = checked_indices(faces, len(vertices))
        if len(vertices) > faces.size:  # primitives often share one long list of vertices
            vertices, faces = (
                vertices[faces.ravel()],
                np.arange(faces.size, dtype=np.int32).reshape(-1, 3),
            )
        yield vertices, faces, places


def _places(glb: Glb, scene: Scene) -> dict[tuple[int, int | None, tuple[float, ...]], np.ndarray]:
    """N x 4 x 4 for each mesh, skin and morph weights that occur together."""
    found = defaultdict(list)
    instance_count = 0
    for node, world in scene.mesh_nodes():
        weights = node.get("weights") or glb.get("meshes", node["mesh"]).get("weights", ())
        # glTF says to ignore the node's own transform for a skinned mesh: its joints place it.
        places = scene.instances(node, np.eye(4) if "skin" in node else world)
        instance_count += len(places)
        limits.check_limit(instance_count, limits.INSTANCES, "instances")
        found[node["mesh"], node.get("skin"), tuple(weights)].append(places)
    return {use: np.concatenate(places) for use, places in found.items() if sum(map(len, places))}


def _decode(glb: Glb, primitive: Json, mode: int) -> tuple[Attributes, np.ndarray]:
    """A reader of the primitive's attributes, and its triangles."""
    draco = primitive.get("extensions", {}).get(_DRACO)
    decoded, faces = _decompress(glb, draco) if draco else ({}, None)

    def attribute(name: str, kind: str) -> np.ndarray:
        return glb.accessor(primitive["attributes"][name], kind, decoded.get(name))

    if faces is not None:
        return attribute, faces
    if "indices" in primitive:
        indices = glb.accessor(primitive["indices"], "SCALAR")[:, 0]
    else:
        indices = np.arange(len(attribute("POSITION", "VEC3")), dtype=np.int32)
    if mode == _STRIP:
        return attribute, strip_triangles(indices)
    if mode == _FAN:
        return attribute, np.stack(np.broadcast_arrays(indices[:1], indices[1:-1], indices[2:]), axis=1)
    if len(indices) % 3:
        raise MeshError(f"damaged glTF: {len(indices):,} indices do not make whole triangles")
    return attribute, indices.reshape(-1, 3)


def _decompress(glb: Glb, draco: Json) -> tuple[dict[str, np.ndarray], np.ndarray]:
    import DracoPy

    try:
        mesh = DracoPy.decode(bytes(glb.view(draco["bufferView"])))
        faces = np.asarray(mesh.faces).reshape(-1, 3)
    except (DracoPy.FileTypeException, RuntimeError) as error:
        raise MeshError(f"damaged Draco data: {error}") from error
    glb.count(faces.size)
    found = {name: mesh.get_attribute_by_unique_id(number) for name, number in draco["attributes"].items()}
    return {"POSITION": mesh.points} | {name: item["data"] for name, item in found.items() if item}, faces


def _skinned(vertices: np.ndarray, joints: np.ndarray, primitive: Json, attribute: Attributes) -> np.ndarray:
    """v' = sum of weight * (joint matrix @ v), over the joints that each vertex is bound to."""
    moved = np.zeros_like(vertices)
    for group in count():
        if f"JOINTS_{group}" not in primitive["attributes"]:
            break
        bound, weights = attribute(f"JOINTS_{group}", "VEC4"), attribute(f"WEIGHTS_{group}", "VEC4")
        for joint, weight in zip(bound.T, weights.T, strict=True):
            turned = np.einsum("vij,vj->vi", joints[joint, :3, :3], vertices)
            moved += weight[:, None] * (turned + joints[joint, :3, 3])
    return moved
