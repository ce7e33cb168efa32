import json
import os
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from hert.cli.meshes import inspect
from hert.preprocessing.formats import limits
from hert.preprocessing.mesh import MachineError, Mesh, MeshError
from hert.preprocessing.reading import clean_mesh, read_mesh
from tests.preprocessing.mesh_files import (
    MIXED,
    QUADS,
    STRIP,
    TRIANGLES,
    VERTICES,
    assert_box,
    assert_refused_in_little_memory,
    binary_off,
    binary_stl,
    lines,
    obj,
    off,
    ply,
    read,
    text_stl,
)

CASES = Path(__file__).parent / "mesh-cases"
FILE_CASES = json.loads((CASES.with_name("file-cases") / "expected.json").read_text())
TEXTS = {"off": off(), "obj": obj(), "stl": text_stl(), "ply": ply()}
SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "lone cr": lambda text: text.replace("\n", "\r"),
    "doubled cr": lambda text: text.replace("\n", "\r\r\n"),
    "utf-8 bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 big-endian, no bom": lambda text: text.encode("utf-16-be"),
    "upper case": str.upper,
    "lower case": str.lower,
    "tabs": lambda text: text.replace(" ", "\t"),
    "padded": lambda text: text.replace(" ", "   ").replace("\n", " \n  "),
    "no-break spaces": lambda text: text.replace(" ", "\N{NO-BREAK SPACE}"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "long blank start": lambda text: "\n" * 600 + text,
    "no last line end": str.rstrip,
    "dos end mark": lambda text: text + "\x1a",
    "nul padding": lambda text: text + "\0" * 100,
    "exponents": lambda text: text.replace("1 2 3\n", "+1.0E+000 .2e1 3000e-3\n"),
}
STRIP_PLY = (
    "ply\nformat ascii 1.0\nelement vertex 8\nproperty float x\nproperty float y\nproperty float z\n"
    "element tristrips 1\nproperty list int int vertex_indices\nend_header\n"
)
BOXES = {
    "off: no keyword": off(keyword=""),
    "off: counts beside the keyword": off(keyword="OFF "),
    "off: no edge count": off().replace("8 9 0", "8 9"),
    "off: latin-1 comments": ("# é\n" + off(vertex_end=" # é", face_end="#x")).encode("latin-1"),
    "off: colours": off(keyword="COFF\n", vertex_end=" 1 0 0", face_end=" 255 0 0 255"),
    "off: normals": off(keyword="STCNOFF\n", vertex_end=" 0 0 1 1 1 1 1 0 0"),
    "off: homogeneous": off(VERTICES * 2, keyword="4OFF\n", vertex_end=" 2"),
    "off: dimension": off(keyword="nOFF\n3\n"),
    "off: one line": off(keyword="NOFF\n", vertex_end=" 0 0 1").replace("\n", " "),
    "off: a number a line": off().replace(" ", "\n"),
    "off: faces that span lines": off().replace("\n4 ", "\n4\n"),
    "off: points and edges": off(faces=[[0], [0, 1], *MIXED]),
    "off: listed edges": off() + "0 1\n2 3\n",
    "off: binary": binary_off(),
    "off: far unused vertices": off(np.vstack([VERTICES, [1e9] * 3, [np.nan] * 3])),
    "off: far face without area": off(np.vstack([VERTICES, [0, 0, 50]]), [*MIXED, [0, 1, 8], [8, 8, 2]]),
    "obj: negative indices": obj(faces=QUADS[:3], first=-8)
    + obj(VERTICES[::-1], 7 - np.array(QUADS[3:]), first=-8),
    "obj: slashes": obj(corner="{0}/9/9"),
    "obj: double slashes": obj(corner="{0}//1"),
    "obj: faces first": obj([]) + obj(faces=[]),
    "obj: continuations": obj().replace("f 1 2 ", "f 1 2\\\r\n").replace("v 1 ", "v 1 \\ \n"),
    "obj: backslash ending a path": "mtllib C:\\parts\\\n# C:\\\n" + obj(),
    "obj: vertex colours": lines(VERTICES, "v ", " 1 .5 .5") + obj([]),
    "obj: other statements": obj() + "v 9 9 9\nl 1 9\np 9\nvp 1 2\ng f v\nusemtl f\ns off\nf 1 9\n",
    "stl: two solids": text_stl(faces=TRIANGLES[:5]) + text_stl(faces=TRIANGLES[5:]) + text_stl(faces=[]),
    "stl: one line": text_stl().replace("\n", " "),
    "stl: keywords in the name": text_stl(name="vertex 7 8 9 of facet #2"),
    "stl: quads": text_stl(faces=QUADS),
    "stl: windows nan normals": text_stl().replace("normal 0 0 1", "normal -1.#IND00 1.#QNAN -nan(ind)"),
    "stl: end solid": text_stl().replace("endsolid", "end solid"),
    "stl: count left at zero": binary_stl(count=0),
    "stl: solid header and padding": binary_stl(header=b"solid facet") + bytes(100),
    "stl: closing remark": binary_stl() + b"endsolid box, written by an exporter".ljust(50),
    "stl: two binary files joined": binary_stl(faces=TRIANGLES[:5]) + binary_stl(faces=TRIANGLES[5:]),
    "stl: end loop": text_stl().replace("endloop", "end\tloop").replace("endfacet", "end facet"),
    "stl: no endloop": text_stl().replace("endloop", ""),
    "stl: colours and padding": binary_stl(attributes=[0x801F, 3, 0x2020]) + bytes(100),
    "stl: small attributes and padding": binary_stl(attributes=[2]) + bytes(100),
    "stl: payloads": binary_stl(attributes=[50], payloads=True),
    "stl: payloads and padding": binary_stl(attributes=[2], payloads=True) + bytes(7),
    "stl: payloads of many sizes": binary_stl(attributes=[0, 3, 300], payloads=True),
    "ply: undeclared columns": ply().replace(" 0\n", " 0 9 9\n"),
    "ply: comments in the body": ply().replace("\n10\n", "\ncomment 1 2\n10 { red }\nobj_info 3\n# 4\n"),
    "ply: one line": "end_header\n".join(
        [ply().rpartition("end_header\n")[0], ply().rpartition("end_header\n")[2].replace("\n", " ")]
    ),
    "ply: binary with a comment on text": ply("binary_big_endian").replace(
        b"comment", b"comment format ascii"
    ),
    "ply: little-endian": ply("binary_little_endian"),
    "ply: big-endian": ply("binary_big_endian"),
    "ply: binary with crlf": ply("binary_big_endian", "\r\n"),
    "ply: binary with lone cr": ply("binary_big_endian", "\r"),
    "ply: strips": STRIP_PLY + lines(VERTICES) + lines([[17, *STRIP[:8], -1, *STRIP[6:]]]),
}
BROKEN = [
    ("off", off().replace("8 9 0", "8 7 0"), "line 18: more faces than the 7 declared"),
    ("off", off().replace("4 0 1 3 2", "4 0 1 3"), "line 11: a face is truncated"),
    ("off", off(faces=np.add(QUADS, 1)), "not among the 8 listed"),
    ("off", off(faces=np.subtract(QUADS, 1)), "not among the 8 listed"),
    ("off", off(faces=[[0, 1.5, 2]]), "not a whole number"),
    ("off", off(faces=[[0, 1, 1]]), "no face has any area"),
    ("off", off(keyword="nOFF\n5\n"), "5 dimensions"),
    ("off", off(VERTICES * 1e200), "over the limit"),
    ("off", obj(), "not an OFF file"),
    ("obj", obj(first=0), "line 9: vertex indices count from 1"),
    ("obj", obj(first=-9), "not among the 8 listed"),
    ("obj", obj().replace("v 1 2 3", "v 1 2 1,234.5"), "not a number"),
    ("obj", obj().replace("v 1 2 3", "v 1 2 1/3"), "not a number"),
    ("obj", obj().replace("v 1 2 3", "v 1 2"), "line 8: a vertex is truncated"),
    ("obj", obj()[:-3], "truncated"),
    ("obj", obj(corner="{0}/1")[:-3], "truncated"),
    ("obj", obj() + "surf 0 1 0 1 1 2 3 4\n", "free-form"),
    ("obj", obj() + "call other.obj\n", "another file"),
    ("obj", "<!DOCTYPE html><html>", "web page"),
    ("stl", b"PK\x03\x04" + bytes(200), "archive"),
    ("stl", binary_stl(count=10), "more faces than the 10 declared"),
    ("stl", binary_stl(header=b"solid")[:-50], "12 faces declared, 11 present"),
    ("stl", binary_stl() + binary_stl()[:-50], "12 faces declared, 11 present"),
    ("stl", binary_stl(attributes=[8], payloads=True)[:-20], "truncated"),
    ("stl", text_stl() + "solid next\n", "no `endsolid`"),
    ("stl", text_stl(faces=[*TRIANGLES, [0, 1]]), "facet is truncated"),
    ("stl", text_stl().replace("vertex", "vertx", 1), "facet is truncated"),
    ("stl", text_stl(faces=[]), "no faces"),
    ("ply", ply() + "3 0 1 2\n", "more values than"),
    ("ply", ply().replace("double y", "double w"), "no property `y`"),
    ("ply", ply().replace("double y", "quad y"), "line 9"),
    ("txt", "anything", "not a known kind"),
    ("sldprt", "anything", "SolidWorks files are not read"),
]


@pytest.mark.slow
def test_inspect_gives_the_expected_answer_for_every_case():
    expected = json.loads((CASES / "expected.json").read_text())
    result = CliRunner().invoke(inspect, [*(str(CASES / name) for name in expected), "--json"])
    assert result.exit_code == 1
    for (name, right), line in zip(expected.items(), result.stdout.splitlines(), strict=True):
        found = json.loads(line)
        assert found["path"] == str(CASES / name)
        if "refuse" in right:
            assert found.keys() == {"path", "error"}
            assert right["refuse"].split(",")[0].split()[-1] in found["error"]
        else:
            assert found.keys() == {"path", "triangles", "extents", "area"}, found
            assert sorted(found["extents"]) == pytest.approx(right["extents_sorted"], rel=1e-3), name
            assert found["area"] == pytest.approx(right["area"], rel=1e-3), name


def assert_expected(path, right):
    if "refuse" in right:
        with pytest.raises(MeshError, match=right["refuse"].split()[-1]):
            read_mesh(path)
        return
    mesh, tolerance = read_mesh(path), right.get("tolerance", 0.002)
    assert sorted(mesh.extents) == pytest.approx(right["extents_sorted"], rel=tolerance), path
    assert mesh.area == pytest.approx(right["area"], rel=tolerance), path


@pytest.mark.parametrize("name", FILE_CASES)
def test_every_file_case_gives_its_expected_value(name):
    assert_expected(CASES.with_name("file-cases") / name, FILE_CASES[name])


def test_real_files_give_their_expected_values(shared_data):
    expected = json.loads((shared_data / "formats" / "expected.json").read_text())
    assert expected
    for name, right in expected.items():
        assert_expected(shared_data / "formats" / name, right)


def test_inspect_describes_a_good_file_and_succeeds():
    path = CASES / "off_plain.off"
    result = CliRunner().invoke(inspect, [str(path)])
    assert (result.exit_code, result.output) == (0, f"{path}: 12 triangles, extents 1 x 2 x 3, area 22\n")


@pytest.mark.parametrize("way", SAVED_AS)
@pytest.mark.parametrize("suffix", TEXTS)
def test_text_reads_the_same_however_it_was_saved(suffix, way):
    assert_box(read(suffix, SAVED_AS[way](TEXTS[suffix])))


@pytest.mark.parametrize("name", BOXES)
def test_every_form_of_the_box_is_the_box(name):
    assert_box(read(name[:3], BOXES[name]))


@pytest.mark.parametrize(("suffix", "content", "cause"), BROKEN, ids=[case[2] for case in BROKEN])
def test_a_broken_file_is_refused_with_its_cause(suffix, content, cause):
    with pytest.raises(MeshError, match=cause):
        read(suffix, content)


def test_the_same_triangles_give_the_same_arrays_in_every_format():
    first = read("off", off(faces=TRIANGLES))
    for other in read("stl", binary_stl()), read("obj", obj(faces=TRIANGLES)):
        assert np.array_equal(first.vertices, other.vertices)
        assert np.array_equal(first.faces, other.faces)


def test_a_face_with_a_bridged_hole_keeps_the_hole():
    square = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]])
    vertices = np.vstack([3 * square, square + [1, 1, 0]])  # noqa: RUF005 (a sum)
    assert read("obj", obj(vertices, [[0, 1, 2, 3, 0, 4, 7, 6, 5, 4]])).area == pytest.approx(8)


@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        ("off", "OFF\n3 4000000000 0\n0 0 0\n"),
        ("off", "OFF\n59000000 19000000 0\n0 0 0\n"),
        ("off", "OFF\n1 1 0\n0 0 0\n4000000000 0 0 0\n"),
        ("stl", binary_stl(count=2**32 - 1)),
        ("ply", ply().replace("face 9", "face 9000000000")),
        ("ply", ply("binary_big_endian").replace(b"vertex 8", b"vertex 59000000")),
    ],
    ids=range(6),
)
def test_a_huge_claim_is_refused_without_memory_set_aside(suffix, content):
    assert_refused_in_little_memory(suffix, content, "limit|truncated")


def test_too_many_faces_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "FACES", 11)
    for suffix, text in TEXTS.items():
        with pytest.raises(MeshError, match="12 triangles, over the limit of 11"):
            read(suffix, text)


def test_what_is_too_large_or_no_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.stl").open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    os.mkfifo(tmp_path / "pipe.stl")
    for name, cause in {
        "huge": "over the limit",
        "pipe": "not a regular file",
        "gone": "No such file",
    }.items():
        with pytest.raises(MeshError, match=cause):
            read_mesh(tmp_path / f"{name}.stl")


def test_a_fault_of_the_machine_is_not_blamed_on_the_file(tmp_path, monkeypatch):
    def out_of_memory(_):
        raise MemoryError

    with pytest.raises(MachineError, match="cannot be opened"):
        read_mesh(tmp_path / "gone.stl")
    monkeypatch.setattr("hert.preprocessing.reading.clean", out_of_memory)
    monkeypatch.setitem(sys.modules, "lib3mf", None)
    monkeypatch.delitem(sys.modules, "hert.preprocessing.reading.three_mf", raising=False)
    for suffix, cause in ("off", "memory"), ("3mf", "lib3mf"):
        with pytest.raises(MachineError, match=cause) as fault:
            read(suffix, off())
        assert not isinstance(fault.value, MeshError)


def test_arrays_are_cleaned_as_files_are():
    np.testing.assert_equal(
        vars(clean_mesh(VERTICES.tolist(), QUADS * 2)), vars(read("off", off(faces=QUADS)))
    )
    for vertices, faces in (VERTICES[:, :2], QUADS), (VERTICES, MIXED), (VERTICES[:3], QUADS):
        with pytest.raises(MeshError):
            clean_mesh(vertices, faces)


def test_real_modelnet_files_agree_with_a_plain_reading(shared_data):
    with tarfile.open(shared_data / "modelnet-sample.tar.xz") as archive:
        members = (member for member in archive if member.name.endswith(".off"))
        texts = [archive.extractfile(member).read() for _, member in zip(range(10), members, strict=False)]
    assert len(texts) == 10
    for text in texts:
        numbers = np.array(text[3:].split(), float)
        vertices, faces = np.split(numbers[3:], [3 * int(numbers[0])])
        vertices, merged = np.unique(vertices.reshape(-1, 3), axis=0, return_inverse=True)
        faces = np.unique(np.sort(merged[faces.reshape(-1, 4)[:, 1:].astype(int)]), axis=0)
        assert read("off", text).area == pytest.approx(Mesh(vertices, faces).area)
