"""A 1 x 2 x 3 box written in every format, for the reader's tests to vary."""

import json
import struct
import tempfile
import tracemalloc
import zipfile
from io import BytesIO
from itertools import cycle, product
from pathlib import Path

import numpy as np
import pytest

from hert.preprocessing.mesh import MeshError
from hert.preprocessing.reading import read_mesh

VERTICES = np.array(list(product((0, 1), (0, 2), (0, 3))), float)
QUADS = [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]]
TRIANGLES = [triangle for a, b, c, d in QUADS for triangle in ([a, b, c], [a, c, d])]
MIXED = QUADS[:3] + TRIANGLES[6:]
STRIP = [3, 2, 7, 6, 4, 2, 0, 3, 1, 7, 5, 4, 1, 0]


def read(suffix, content):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"part.{suffix}")
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_mesh(path)


def assert_box(mesh, extents=(1, 2, 3), area=22, tolerance=1e-6):
    assert mesh.extents == pytest.approx(extents, rel=tolerance)
    assert mesh.area == pytest.approx(area, rel=tolerance)


def assert_refused_in_little_memory(suffix, content, cause):
    with pytest.raises(MeshError, match=cause):
        read(suffix, content)  # also loads libraries and compiled code, which must not be counted
    tracemalloc.start()
    with pytest.raises(MeshError):
        read(suffix, content)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


def zipped(files):
    buffer = BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def lines(rows, before="", after=""):
    return "".join(before + " ".join(f"{number:.17g}" for number in row) + after + "\n" for row in rows)


def counted(faces):
    return [[len(face), *face] for face in faces]


def off(vertices=VERTICES, faces=MIXED, keyword="OFF\n", vertex_end="", face_end=""):
    body = lines(vertices, after=vertex_end) + lines(counted(faces), after=face_end)
    return f"{keyword}{len(vertices)} {len(faces)} 0\n{body}"


def binary_off():
    faces = b"".join(struct.pack(f">{len(face) + 1}i3f", *face, 3, 1, 0, 0) for face in counted(MIXED))
    return b"OFF BINARY\n" + struct.pack(">3i", 8, len(MIXED), 0) + VERTICES.astype(">f4").tobytes() + faces


def obj(vertices=VERTICES, faces=MIXED, corner="{0}", first=1):
    listed = "".join("f " + " ".join(corner.format(i + first) for i in face) + "\n" for face in faces)
    return lines(vertices, "v ") + listed


def text_stl(vertices=VERTICES, faces=TRIANGLES, name="box"):
    facets = (
        f"facet normal 0 0 1\nouter loop\n{lines(vertices[f], 'vertex ')}endloop\nendfacet\n" for f in faces
    )
    return f"solid {name}\n{''.join(facets)}endsolid {name}\n"


def binary_stl(vertices=VERTICES, faces=TRIANGLES, header=b"", count=None, attributes=(0,), payloads=False):
    facets = b"".join(
        struct.pack("<12fH", 0, 0, 0, *vertices[face].ravel(), attribute) + b"\7" * attribute * payloads
        for face, attribute in zip(faces, cycle(attributes))
    )
    return header.ljust(80) + struct.pack("<I", len(faces) if count is None else count) + facets


def ply(encoding="ascii", line_end="\n"):
    """With properties and elements on every side of the ones that matter. Binary data starts with 0x0A."""
    header = f"""ply
format {encoding} 1.0
comment element face 1, end_header
element material 1
property uchar red
element vertex 8
property float32 nx
property double z
property double y
property double x
element face {len(MIXED)}
property list uchar float texcoord
property list ushort int vertex_index
property uchar flags
element edge 1
property int vertex1
property int vertex2
end_header
""".replace("\n", line_end)
    records = [("B", [10]), *(("f3d", [1, *vertex[::-1]]) for vertex in VERTICES)]
    records += [(f"B2fH{len(face)}iB", [2, 0.5, 0.5, len(face), *face, 0]) for face in MIXED] + [
        ("2i", [0, 1])
    ]
    if encoding == "ascii":
        return header + lines(values for _, values in records)
    order = ">" if "big" in encoding else "<"
    return header.encode() + b"".join(struct.pack(order + layout, *values) for layout, values in records)


class Gltf:
    """A scene of one node with the box, to change and then `pack`."""

    def __init__(self):
        self.binary = b""
        self.document = {"asset": {"version": "2.0"}, "accessors": [], "bufferViews": [], "buffers": [{}]}
        self.primitive = {
            "attributes": {"POSITION": self.add(VERTICES)},
            "indices": self.add(np.ravel(TRIANGLES), "u2"),
        }
        self.node = {"mesh": 0}
        self.document |= {
            "meshes": [{"primitives": [self.primitive]}],
            "nodes": [self.node],
            "scenes": [{"nodes": [0]}],
        }

    def view(self, data, **more):
        views = self.document["bufferViews"]
        views.append({"buffer": 0, "byteOffset": len(self.binary), "byteLength": len(data), **more})
        self.binary += data + bytes(-len(data) % 4)
        return len(views) - 1

    def add(self, values, dtype="f4", **more):
        values = np.asarray(values, dtype).reshape(len(values), -1)
        self.document["accessors"].append(
            {
                "bufferView": self.view(values.tobytes()),
                "componentType": {"u1": 5121, "i2": 5122, "u2": 5123, "u4": 5125, "f4": 5126}[dtype],
                "count": len(values),
                "type": {1: "SCALAR", 3: "VEC3", 4: "VEC4", 16: "MAT4"}[values.shape[1]],
                **more,
            }
        )
        return len(self.document["accessors"]) - 1

    def pack(self):
        text = json.dumps(self.document).encode()
        text += b" " * (-len(text) % 4)
        body = struct.pack("<I4s", len(text), b"JSON") + text
        body += struct.pack("<I4s", len(self.binary), b"BIN") + self.binary
        return struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body

    def read(self):
        return read("glb", self.pack())
