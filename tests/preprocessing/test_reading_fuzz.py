from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from hert.preprocessing.mesh import MeshError
from hert.preprocessing.reading.tokens import NUMBER, tokenise
from tests.preprocessing.mesh_files import (
    Gltf,
    assert_box,
    binary_off,
    binary_stl,
    obj,
    off,
    ply,
    read,
    text_stl,
)

FILES = {
    "off": off().encode(),
    "off binary": binary_off(),
    "stl": text_stl().encode(),
    "stl binary": binary_stl(header=b"solid box"),
    "ply": ply().encode(),
    "ply binary": ply("binary_little_endian"),
    "glb": Gltf().pack(),
    "obj": obj(corner="{0}//1").encode(),
}
PIECES = st.sampled_from([b"", b" ", b"\n", b"-", b"#", b"\\", b"e99", b"9" * 12, b"nan", b"\xff" * 4, b"\0"])
EDITS = st.lists(
    st.tuples(st.integers(0, 2000), st.integers(0, 8), PIECES | st.binary(max_size=4)), max_size=3
)
JSON_VALUES = st.sampled_from(
    [None, -1, 0, 1, 5, 2**70, 0.5, 1e308, "", "x", True, [], [0], [[]], {}, {"a": 0}]
)


def assert_refused_or_clean(suffix, content):
    with suppress(MeshError):
        mesh = read(suffix, content)
        assert np.isfinite(mesh.vertices).all()
        assert np.array_equal(np.unique(mesh.faces), np.arange(len(mesh.vertices)))
        assert len(np.unique(np.sort(mesh.faces), axis=0)) == len(mesh.faces)
        assert mesh.area > 0


def places(value):
    """Every (container, key) of a JSON document."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@pytest.mark.parametrize("name", [name for name in FILES if name != "obj"])  # OBJ declares no counts
def test_a_cut_at_any_byte_is_refused_or_loses_nothing(name):
    for length in range(len(FILES[name])):
        with suppress(MeshError):
            assert_box(read(name[:3], FILES[name][:length]))


@pytest.mark.parametrize("name", FILES)
@given(edits=EDITS)
def test_damaged_bytes_give_a_refusal_or_a_clean_mesh(name, edits):
    content = bytearray(FILES[name])
    for at, length, piece in edits:
        at %= len(content)
        content[at : at + length] = piece
    assert_refused_or_clean(name[:3], content)


@given(st.lists(st.tuples(st.integers(0, 200), JSON_VALUES), min_size=1, max_size=2))
def test_a_damaged_gltf_document_gives_a_refusal_or_a_clean_mesh(edits):
    gltf = Gltf()
    gltf.node |= {"scale": [1, 1, 1], "rotation": [0, 0, 0, 1], "children": []}
    spots = list(places(gltf.document))
    for at, value in edits:
        container, key = spots[at % len(spots)]
        container[key] = value
    assert_refused_or_clean("glb", gltf.pack())


@given(st.lists(st.floats(-1e30, 1e30), min_size=1), st.sampled_from(["", "f", ".25f", "+E", ".20e", "g"]))
def test_numbers_agree_with_python(numbers, style):
    words = [format(number, style) for number in numbers]
    tokens = tokenise(" ".join(words).encode())
    assert (tokens.kinds == NUMBER).all()
    assert tokens.values == pytest.approx([float(word) for word in words], rel=1e-15, abs=1e-280)


@given(st.lists(st.integers(1, 30), min_size=4, max_size=40), st.integers(0, 1000))
def test_a_double_sided_polygon_of_any_shape_and_pose_has_its_own_area(radii, seed):
    count = len(radii)
    angles = 2 * np.pi * np.arange(count) / count
    flat = np.column_stack([radii * np.cos(angles), radii * np.sin(angles), np.zeros(count)])
    front = np.roll(np.arange(count), seed)
    mesh = read("obj", obj(Rotation.random(rng=seed).apply(flat), [front, np.roll(front[::-1], 2)]))
    assert mesh.area == pytest.approx(np.dot(radii, np.roll(radii, 1)) * np.sin(2 * np.pi / count) / 2)
