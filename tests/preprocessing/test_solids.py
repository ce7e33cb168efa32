"""Volumes, and surfaces as bytes."""

import numpy as np
import pytest

from hert.datasets.demo.solids import block, disc
from hert.preprocessing.mesh import Mesh
from hert.preprocessing.packing import pack, unpack
from hert.preprocessing.solids import solids, volume
from tests.preprocessing.mesh_files import TRIANGLES, VERTICES
from tests.preprocessing.solid_shapes import (
    BRACKET,
    CUBE,
    HOLLOW,
    PIN,
    cracked,
    flipped,
    mesh_of,
    moved,
    together,
)

RATTLE = together(HOLLOW, moved(CUBE, 0, 0, 4, scale=0.2))
TUBE = disc(5, 10) - disc(4, 10)


@pytest.mark.parametrize("flipped_share", [0, 0.5, 1])
@pytest.mark.parametrize(
    ("mesh", "expected", "pieces"),
    [
        (CUBE, 1000, 1),
        (HOLLOW, 936, 1),
        (RATTLE, 944, 2),
        (cracked(CUBE), 1000, 1),
        (cracked(HOLLOW), 936, 1),
        (mesh_of(TUBE), TUBE.volume(), 1),
        (together(mesh_of(TUBE), moved(CUBE, 0, 0, 4, scale=0.2)), TUBE.volume() + 8, 2),
    ],
    ids=["cube", "cavity", "solid in a cavity", "cracks", "cracks and cavity", "tube", "solid in a bore"],
)
def test_the_volume_holds_in_any_pose_and_winding(mesh, expected, pieces, flipped_share):
    found = solids(flipped(moved(mesh, 1e6, -1e6, 3e6, seed=1), flipped_share))
    assert (found.volume, len(found.volumes)) == (pytest.approx(expected, rel=1e-3), pieces)


def test_a_flush_rod_and_a_pane_in_its_frame_are_no_cavities():
    frame, pane = block(10, 10, 3) - block(8, 8, 3), block(9, 9, 1, 1)
    assert volume(together(CUBE, mesh_of(block(2, 2, 10)))) == pytest.approx(1040)
    assert volume(together(mesh_of(frame), mesh_of(pane))) == pytest.approx(108 + 81)


def test_a_lost_sliver_leaves_the_volume():
    ball = disc(5, 10, sides=400)
    mesh = mesh_of(ball)
    assert volume(Mesh(mesh.vertices, mesh.faces[1:])) == pytest.approx(ball.volume(), rel=0.01)


def test_what_encloses_nothing_has_no_volume():
    heights = PIN.vertices[PIN.faces][:, :, 2]
    sleeve, cup = (
        Mesh(PIN.vertices, PIN.faces[kept]) for kept in (np.ptp(heights, axis=1) > 0, heights.min(1) == 0)
    )
    sheet = Mesh(VERTICES, np.array(TRIANGLES[:2]))
    for mesh in sleeve, cup, sheet, together(CUBE, moved(sheet, 20, scale=10)):
        assert np.isnan(volume(moved(mesh, seed=0)))


@pytest.mark.parametrize(("shift", "scale"), [(0, 1), (1e7, 1), (0, 1e-9), (0, 1e20)])
def test_a_packed_mesh_comes_back(shift, scale):
    mesh = moved(BRACKET, shift, seed=0, scale=scale)
    back = unpack(pack(mesh))
    assert np.array_equal(back.faces, mesh.faces)
    assert np.abs(back.vertices - mesh.vertices).max() <= 1.2e-7 * mesh.extents.max()
    assert len(pack(mesh)) < 10 * len(mesh.faces)


def test_stored_bytes_stay_readable():
    box = unpack(
        bytes.fromhex(
            "000000000000000000000000000000000000000000000000000000000000a83e08000000785ea58bc10d802010"
            "04070e018d95d88ec176b41dedd017a29080893f67338fdd64018ee48ec76110746a0b21391bab3b2dbef7ca40"
            "7c72aa4170a342aca37c6f2ba1a4257fe36b83a958f9f86e6b4ebbfde0025c251364"
        )
    )
    assert box.vertices == pytest.approx(VERTICES, abs=1e-6)
    assert box.faces.tolist() == TRIANGLES
