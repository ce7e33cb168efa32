"""glTF 2.0, binary or text: the triangles of the default scene, as they stand before any animation."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np

from hert.preprocessing.formats import limits
from hert.preprocessing.mesh import MeshError
from hert.preprocessing.reading.accessors import Glb, Json
from hert.preprocessing.reading.assembly import Placed, join
from hert.preprocessing.reading.cleaning import checked_indices
from hert.preprocessing.reading.polygons import IN_PLACE, Item, Polygons, strip_triangles
from hert.preprocessing.reading.scene import Scene

_TRIANGLES, _STRIP, _FAN = 4, 5, 6
_DRACO = "KHR_draco_mesh_compression"
_HANDLED = (_DRACO, "KHR_mesh_quantization", "EXT_mesh_gpu_instancing", "KHR_node_visibility")
_ONLY_APPEARANCE = ("_materials_", "_texture_", "_lights_", "_techniques_", "_animation_")

Attributes = Callable[[str, str], np.ndarray]  # name, type -> values
_Use = tuple[int, int | None, tuple[float, ...]]  # a mesh, a skin and morph weights that occur together
_Meshes = dict[tuple[_Use, str], list[Placed]]  # the primitives of each use, with its name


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
        meshes: _Meshes = defaultdict(list)
        return replace(join(_placed_primitives(glb, meshes)), items=lambda: _items(meshes))
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
        raise MeshError(f"damaged glTF: {error!r:.200}") from error


def _items(meshes: _Meshes) -> list[Item]:
    return [
        Item(join((vertices, faces, IN_PLACE) for vertices, faces, _ in primitives), primitives[0][2], name)
        for (_, name), primitives in meshes.items()
        if any(len(faces) for _, faces, _ in primitives)
    ]


def _placed_primitives(glb: Glb, meshes: _Meshes) -> Iterator[Placed]:
    """A mesh that many nodes share is decoded once, and none before all that they declare is counted."""
    scene = Scene(glb)
    uses = []
    primitive_count = face_count = 0
    for use, name, places in _places(glb, scene):
        primitives = glb.get("meshes", use[0])["primitives"]
        primitive_count += len(primitives)
        limits.check_limit(primitive_count, limits.INSTANCES, "primitives")
        for primitive in primitives:
            mode = primitive.get("mode", _TRIANGLES)
            if mode in (_TRIANGLES, _STRIP, _FAN) and "POSITION" in primitive["attributes"]:
                listed = primitive.get("indices", primitive["attributes"]["POSITION"])
                corners = glb.get("accessors", listed)["count"]
                face_count += max(corners // 3 if mode == _TRIANGLES else corners - 2, 0) * len(places)
                limits.check_limit(face_count, limits.FACES, "triangles with its instances")
                uses.append((primitive, mode, use, name, places))
    for primitive, mode, use, name, places in uses:
        _, skin, weights = use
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
        meshes[use, name].append((vertices, faces, places))
        yield vertices, faces, places


def _places(glb: Glb, scene: Scene) -> list[tuple[_Use, str, np.ndarray]]:
    """Each use with its name and its N x 4 x 4 places."""
    found, names = defaultdict(list), {}
    instance_count = 0
    for node, world in scene.mesh_nodes():
        mesh = glb.get("meshes", node["mesh"])
        use = node["mesh"], node.get("skin"), tuple(node.get("weights") or mesh.get("weights", ()))
        if use not in names:  # exporters put the part's name on the mesh or on its node
            own, nodes = str(mesh.get("name") or ""), str(node.get("name") or "")
            names[use] = own if own and own in nodes else f"{nodes} {own}"
        # glTF says to ignore the node's own transform for a skinned mesh: its joints place it.
        places = scene.instances(node, np.eye(4) if "skin" in node else world)
        instance_count += len(places)
        limits.check_limit(instance_count, limits.INSTANCES, "instances")
        found[use].append(places)
    return [(use, names[use], np.concatenate(each)) for use, each in found.items() if sum(map(len, each))]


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
