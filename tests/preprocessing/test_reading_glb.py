import base64

import DracoPy
import numpy as np
import pytest

from hert.preprocessing.mesh import MeshError
from tests.preprocessing.mesh_files import (
    QUADS,
    STRIP,
    TRIANGLES,
    VERTICES,
    Gltf,
    assert_box,
    assert_refused_in_little_memory,
)

QUARTER_TURN_ABOUT_Z = [0, 0, 0.5**0.5, 0.5**0.5]


@pytest.fixture
def gltf():
    return Gltf()


def test_strip(gltf):
    gltf.primitive |= {"mode": 5, "indices": gltf.add(STRIP, "u1")}
    assert_box(gltf.read())


def test_fans(gltf):
    fans = [gltf.primitive | {"mode": 6, "indices": gltf.add(quad, "u4")} for quad in QUADS]
    gltf.document["meshes"][0]["primitives"] = fans
    assert_box(gltf.read())


def test_no_indices(gltf):
    del gltf.primitive["indices"]
    gltf.primitive["attributes"]["POSITION"] = gltf.add(VERTICES[np.ravel(TRIANGLES)])
    assert_box(gltf.read())


def test_interleaved(gltf):
    view = gltf.view(np.hstack([VERTICES + 50, VERTICES]).astype("f4").tobytes(), byteStride=24)
    gltf.document["accessors"][0] |= {"bufferView": view, "byteOffset": 12}
    assert_box(gltf.read())


def test_quantised(gltf):
    gltf.primitive["attributes"]["POSITION"] = gltf.add(VERTICES * -10_000, "i2", normalized=True)
    gltf.document["extensionsRequired"] = ["KHR_mesh_quantization", "KHR_texture_basisu"]
    gltf.node["scale"] = [3.2767] * 3
    assert_box(gltf.read())


def test_sparse_without_base_values(gltf):
    accessor = gltf.document["accessors"][0]
    del accessor["bufferView"]
    accessor["sparse"] = {
        "count": 7,
        "indices": {"bufferView": gltf.view(bytes(range(1, 8))), "componentType": 5121},
        "values": {"bufferView": 0, "byteOffset": 12},
    }
    assert_box(gltf.read())


def test_draco_under_a_transform(gltf):
    packed = DracoPy.encode(VERTICES, np.array(TRIANGLES), quantization_bits=20)
    draco = {"bufferView": gltf.view(packed), "attributes": {"POSITION": 0}}
    gltf.primitive["extensions"] = {"KHR_draco_mesh_compression": draco}
    for accessor in gltf.document["accessors"]:
        del accessor["bufferView"]
    gltf.node["rotation"] = QUARTER_TURN_ABOUT_Z
    assert_box(gltf.read(), (2, 1, 3), tolerance=1e-4)
    draco["bufferView"] = gltf.view(packed[:30])
    with pytest.raises(MeshError, match="Draco"):
        gltf.read()


def test_transforms_apply_from_child_to_parent(gltf):
    gltf.node |= {"translation": [5, 0, 0], "rotation": QUARTER_TURN_ABOUT_Z, "scale": [2, 1, 1]}
    column_major = [1, 0, 0, 0, 0, 10, 0, 0, 0, 0, 1, 0, 0, 0, 7, 1]
    gltf.document["nodes"].append({"matrix": column_major, "children": [0]})
    gltf.document["scenes"][0]["nodes"] = [1]
    vertices = gltf.read().vertices
    assert [*vertices.min(axis=0), *vertices.max(axis=0)] == pytest.approx([3, 0, 7, 5, 20, 10])


def test_only_what_the_default_scene_shows_is_read(gltf):
    hidden = {"extensions": {"KHR_node_visibility": {"visible": False}}, "children": [1]}
    gltf.document["nodes"] += [{"mesh": 0, "scale": [9, 9, 9]}, hidden]
    gltf.document |= {"scenes": [{"nodes": [1]}, {"nodes": [0, 2]}], "scene": 1}
    assert_box(gltf.read())


@pytest.mark.parametrize("missing", ["scenes", "nodes"])
def test_a_file_without_a_scene_gives_all_it_has(gltf, missing):
    del gltf.document[missing]
    assert_box(gltf.read())


def test_default_morph_weights_apply(gltf):
    gltf.primitive["targets"] = [{"POSITION": gltf.add(VERTICES * 2)}]
    gltf.document["meshes"][0]["weights"] = [0.5]
    assert_box(gltf.read(), (2, 4, 6), 88)


def test_joints_place_a_skinned_mesh_and_its_node_does_not(gltf):
    gltf.primitive["attributes"] |= {
        "JOINTS_0": gltf.add(np.zeros((8, 4)), "u1"),
        "WEIGHTS_0": gltf.add([[255, 0, 0, 0]] * 8, "u1", normalized=True),
    }
    gltf.node |= {"skin": 0, "scale": [100, 100, 100]}
    gltf.document["nodes"].append({"scale": [4, 4, 4]})
    inverse = gltf.add([np.diag([0.5, 0.5, 0.5, 1])])
    gltf.document["skins"] = [{"joints": [1], "inverseBindMatrices": inverse}]
    assert_box(gltf.read(), (2, 4, 6), 88)


def test_a_buffer_may_be_a_data_uri(gltf):
    gltf.document["buffers"][0]["uri"] = "data:;base64," + base64.b64encode(gltf.binary).decode()
    gltf.binary = b""
    assert_box(gltf.read())


def test_other_files_are_never_read(gltf, tmp_path):
    gltf.document["images"] = [{"uri": "missing.png"}]
    assert_box(gltf.read())
    (tmp_path / "box.bin").write_bytes(gltf.binary)
    for uri in str(tmp_path / "box.bin"), (tmp_path / "box.bin").as_uri():
        gltf.document["buffers"][0]["uri"] = uri
        with pytest.raises(MeshError, match="another file"):
            gltf.read()


def test_an_unknown_required_extension_is_named(gltf):
    gltf.document["extensionsRequired"] = ["ACME_packing"]
    with pytest.raises(MeshError, match="ACME_packing"):
        gltf.read()


def test_a_node_cycle_is_refused(gltf):
    gltf.node["children"] = [0]
    with pytest.raises(MeshError, match="cycle"):
        gltf.read()


def test_subtrees_that_double_at_every_level_are_refused(gltf):
    gltf.document["nodes"] += [{"children": [level, level]} for level in range(60)]
    gltf.document["scenes"][0]["nodes"] = [60]
    with pytest.raises(MeshError, match="two parents"):
        gltf.read()


@pytest.mark.parametrize("instances", [900_000, 10**10])
def test_an_instancing_bomb_is_refused(gltf, instances):
    gltf.primitive["indices"] = gltf.add(np.tile(np.ravel(TRIANGLES), 100), "u1")
    gltf.document["accessors"].append({"type": "VEC3", "componentType": 5126, "count": instances})
    gltf.node["extensions"] = {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": 3}}}
    with pytest.raises(MeshError, match="over the limit"):
        gltf.read()


@pytest.mark.parametrize("count", [10**7, 10**10])
def test_many_vertices_without_data_are_refused(gltf, count):
    gltf.document["accessors"][0] = {"type": "VEC3", "componentType": 5126, "count": count}
    with pytest.raises(MeshError, match="over the limit"):
        gltf.read()


@pytest.mark.parametrize("filler", [b"{},", b"[],"])
def test_countless_json_objects_are_refused_before_they_are_parsed(filler):
    text = b'{"asset":{"version":"2.0"},"nodes":[' + filler * 3_000_000 + b"{}]}"
    assert_refused_in_little_memory("gltf", text, "over the limit")


def test_copies_are_counted_before_any_is_made(gltf):
    gltf.primitive["indices"] = gltf.add(np.tile(np.ravel(TRIANGLES), 1000), "u1")
    gltf.document["meshes"][0]["primitives"] *= 2
    gltf.document["nodes"] *= 1000
    del gltf.document["scenes"]
    assert_refused_in_little_memory("glb", gltf.pack(), "triangles with its instances")


def test_an_index_cannot_reach_into_the_next_primitive(gltf):
    gltf.document["meshes"][0]["primitives"].insert(
        0, gltf.primitive | {"indices": gltf.add([0, 1, 10], "u1")}
    )
    with pytest.raises(MeshError, match="not among the 8"):
        gltf.read()
