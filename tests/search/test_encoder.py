import os
import subprocess
import sys

import numpy as np
import pytest

from hert.preprocessing.mesh import MachineError, MeshError
from hert.preprocessing.packing import unpack
from hert.preprocessing.reading import read_mesh
from hert.preprocessing.sample import arrays_of
from hert.search.encoding.describing import SOUND_PIECE, Describer
from hert.search.encoding.encoder import Encoder, measure
from tests.search.assemblies import save_glb
from tests.search.small import BOLT, GEAR, save_copy


@pytest.fixture(scope="module")
def machine(library, tmp_path_factory):
    """A gear, and a bolt of the same area twice."""
    meshes = [read_mesh(library / "parts" / path) for path in (GEAR, BOLT)]
    scales = np.array([mesh.area**-0.5 for mesh in meshes])
    places = [np.diag([scale, scale, scale, 1]) for scale in scales[[0, 1, 1]]]
    for number, place in enumerate(places):
        place[0, 3] = 0.9 * number
    path = tmp_path_factory.mktemp("machine") / "machine.glb"
    save_glb(path, [("Gear", meshes[0], places[:1]), ("Bolt", meshes[1], places[1:])])
    return path


def by_name(shapes):
    return {shape.name: shape for shape in shapes[1:]}


def test_a_file_gives_itself_and_its_bodies_with_all_that_is_known_of_them(index, machine):
    encoder = Encoder(index.spec, index.workers, 1)
    shapes = encoder.encode(machine)
    assert {name: body.count for name, body in by_name(shapes).items()} == {"Gear": 1, "Bolt": 2}
    for shape in shapes:
        assert shape.features.keys() == {"foundation", "geometry"}
        assert shape.thumbnail.min() < 255
        assert unpack(shape.surface).area == pytest.approx(shape.area, rel=1e-4)
    assert len(encoder.encode(machine, bodies=False)) == 1
    queried = encoder.encode(machine, embed_bodies=False)
    assert [bool(shape.features) for shape in queried] == [True, False, False]
    for measured, shape in zip(measure(index.spec, index.workers, machine), shapes, strict=True):
        assert not measured.features
        np.testing.assert_allclose(measured.extents, shape.extents, rtol=1e-5)
        np.testing.assert_array_equal(measured.invariants, shape.invariants)


@pytest.mark.parametrize(
    ("fails", "error", "expected"),
    [
        (lambda piece: piece.posed, MeshError("its views are blank"), {"Gear": True, "Bolt": False}),
        (lambda piece: True, ZeroDivisionError(), {"Gear": True}),
        (lambda piece: True, MachineError("no Mesa"), None),
    ],
)
def test_a_body_that_fails_costs_its_file_only_if_the_machine_is_at_fault(
    index, machine, monkeypatch, fails, error, expected
):
    def describe(self, piece):
        if piece.shape.name == "Bolt" and fails(piece):
            raise error
        return Describer.describe(self, piece)

    monkeypatch.setattr(
        "hert.search.encoding.encoder.Describer", type("Faulty", (Describer,), {"describe": describe})
    )
    shapes = Encoder(index.spec, index.workers, 1).encode(machine)
    if expected is None:
        assert shapes.of_machine
    else:
        assert {name: bool(body.features) for name, body in by_name(shapes).items()} == expected


def test_the_views_that_are_read_are_those_of_the_whole_ring(index):
    settings = index.settings.preprocess

    def views(needed):
        return arrays_of(SOUND_PIECE.mesh, "z", settings, ["views"], views=needed)["views"]

    some, every = index.workers.map(views, [{1, 10}, range(12)])
    np.testing.assert_array_equal(some[[1, 10]], every[[1, 10]])
    assert np.delete(some, [1, 10], 0).min() == 255


def test_a_new_query_loads_neither_torch_nor_open3d_in_any_process(library, tmp_path):
    query = save_copy(library / "parts" / GEAR, tmp_path / "query.stl", seed=7)
    command = [sys.executable, "-m", "hert", "search", library / "index", query]
    done = subprocess.run(command, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}, capture_output=True)
    imported = {line.rpartition(b"|")[2].strip() for line in done.stderr.splitlines()}
    assert GEAR.encode() in done.stdout
    assert {b"bpy", b"onnxruntime"} <= imported
    assert not {b"torch", b"open3d", b"huggingface_hub", b"OCP"} & imported
