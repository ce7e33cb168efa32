import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree

from hert.preprocessing import voxels
from hert.preprocessing.mesh import Mesh, MeshError
from hert.preprocessing.pose import normalise
from hert.preprocessing.sample import preprocess
from hert.preprocessing.settings import PreprocessSettings

SETTINGS = PreprocessSettings(size=64)


@pytest.fixture
def sample(tmp_path):
    def run(mesh, up="z", settings=SETTINGS):
        mesh.export(tmp_path / "mesh.off")
        return preprocess(tmp_path / "mesh.off", up, settings)

    return run


def test_a_cube_gives_its_shell_of_voxels_and_even_points_on_its_sides(sample):
    arrays = sample(trimesh.creation.box([7, 7, 7]))
    assert (arrays["views"].shape, arrays["views"].dtype) == ((12, 64, 64), np.uint8)
    shell = np.pad(np.zeros((30, 30, 30), bool), 1, constant_values=True)
    np.testing.assert_array_equal(arrays["voxels"], shell, strict=True)
    points = arrays["points"]
    assert (points.shape, points.dtype) == ((1024, 3), np.float32)
    np.testing.assert_allclose(np.abs(points).max(1), 0.5, atol=1e-6)
    assert KDTree(points).query(points, 2)[0][:, 1].min() > 0.035  # a uniform sample has about 0.001


@pytest.mark.parametrize(("up", "spans"), [("z", [8, 32, 16]), ("y", [8, 16, 32])])
def test_the_up_axis_becomes_z_and_extents_keep_the_files_units(sample, up, spans):
    arrays = sample(trimesh.creation.box([10, 40, 20]).apply_translation([1e6, 0, 0]), up)
    np.testing.assert_allclose(arrays["extents"], [40, 20, 10])
    assert list(np.ptp(np.argwhere(arrays["voxels"]), axis=0) + 1) == spans
    np.testing.assert_allclose(np.ptp(arrays["points"], axis=0), np.divide(spans, 32), atol=1e-6)


@pytest.mark.parametrize(
    "settings", [SETTINGS, PreprocessSettings("authors", 32, 1)], ids=["fast", "authors"]
)
def test_a_result_does_not_depend_on_the_meshes_before_it(sample, settings):
    first = sample(trimesh.creation.cone(1, 3), "unknown", settings)
    sample(trimesh.creation.torus(2, 1), "z", settings)
    np.testing.assert_equal(sample(trimesh.creation.cone(1, 3), "unknown", settings), first)


@pytest.mark.parametrize("up", ["y", "z", "unknown"])
def test_one_triangle_is_enough(sample, up):
    arrays = sample(trimesh.Trimesh([[0, 0, 0], [3, 0, 0], [0, 2, 0]], [[0, 1, 2]]), up)
    assert arrays["extents"][2] == pytest.approx(0, abs=1e-6)
    assert len(np.unique(arrays["points"], axis=0)) == 1024
    assert arrays["voxels"].sum() > 200


def test_a_mesh_without_area_is_refused(sample):
    with pytest.raises(MeshError, match="area"):
        sample(trimesh.Trimesh([[0, 0, 0], [1, 0, 0], [2, 0, 0]], [[0, 1, 2]]))


@pytest.mark.parametrize(
    "shape", [trimesh.creation.icosphere(6), trimesh.creation.box().subdivide(iterations=6)]
)
def test_the_faces_that_voxelising_skips_fill_no_further_cell(shape, monkeypatch):
    mesh = normalise(Mesh(np.asarray(shape.vertices), np.asarray(shape.faces)), "z")
    quick = voxels.voxelise(mesh)
    assert not voxels._needed(mesh.vertices, mesh.faces).all()
    monkeypatch.setattr(voxels, "_needed", lambda vertices, faces: slice(None))
    np.testing.assert_array_equal(quick, voxels.voxelise(mesh))
