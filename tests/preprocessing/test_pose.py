import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation
from trimesh.creation import box, cone, cylinder, icosphere

from hert.preprocessing.mesh import Mesh
from hert.preprocessing.pose import normalise, pose
from hert.preprocessing.settings import PreprocessSettings
from hert.preprocessing.surface import Surface
from hert.preprocessing.views import render_views
from hert.preprocessing.views.cameras import RING, cameras_for

LEGS = [box(bounds=[[x, y, 0], [x + 0.1, y + 0.1, 0.7]]) for x in (0, 1.1) for y in (0, 0.7)]
SHAPES = {
    "cube": box(),
    "nearly a cube": box([1, 1.02, 0.99]),
    "nut": cylinder(1, 0.9, sections=6),
    "cone": cone(1, 1.5, sections=64),
    "bracket": box(bounds=[[0, 0, 0], [3, 1, 0.2]]) + box(bounds=[[0, 0, 0], [0.2, 1, 2]]),
    "table": sum(LEGS, box(bounds=[[0, 0, 0.7], [1.2, 0.8, 0.75]])),
    "snowman": icosphere(3).apply_scale([1, 0.8, 1.2]) + icosphere(3, 0.5).apply_translation([0.3, 0, 1.4]),
}


def turned(shape, seed, scale=1.0):
    return Mesh(
        scale * Rotation.random(random_state=seed).apply(np.array(shape.vertices)) + seed, shape.faces
    )


def test_y_up_becomes_z_up_without_mirroring():
    mesh = normalise(
        Mesh(np.array([[0.0, 0, 0], [2, 0, 0], [0, 4, 0], [0, 0, 1]]), np.array([[0, 1, 2]])), "y"
    )
    np.testing.assert_allclose(mesh.vertices[1:] - mesh.vertices[0], [[0.5, 0, 0], [0, 0, 1], [0, -0.25, 0]])
    np.testing.assert_allclose(mesh.vertices.max(0), -mesh.vertices.min(0))


def test_the_covariance_is_that_of_the_surface_not_of_its_vertices():
    square = Mesh(np.array([[0.0, 0, 0], [6, 0, 0], [6, 6, 0], [0, 6, 0]]), np.array([[0, 1, 2], [0, 2, 3]]))
    np.testing.assert_allclose(Surface.of(square).covariance, np.diag([3, 3, 0]), atol=1e-12)


# A near cube is left out: it gets the right axes, but may stand on another of its nearly equal sides.
@pytest.mark.parametrize("name", [name for name in SHAPES if name != "nearly a cube"])
def test_a_turned_scaled_and_recut_copy_gives_the_same_views(name):
    def views(mesh):
        return render_views(normalise(mesh, "unknown"), PreprocessSettings(size=48)).astype(int)

    shape = SHAPES[name]
    original = views(Mesh(shape.vertices, shape.faces))
    for seed in range(3):
        copy = turned(shape.subdivide(np.arange(seed, len(shape.faces), 2)), seed, 25.4)
        seen = views(copy)  # features are pooled over views, so a quarter turn about Z changes none
        assert min(np.abs(np.roll(seen, turn, 0) - original).mean() for turn in (0, 3, 6, 9)) < 1


@pytest.mark.parametrize("name", ["cube", "nearly a cube", "bracket", "table"])
def test_flat_sides_decide_the_box_where_principal_axes_would_not(name):
    extents = pose(turned(SHAPES[name], 1), "unknown").extents
    np.testing.assert_allclose(extents, sorted(SHAPES[name].extents, reverse=True), atol=1e-9)


@pytest.mark.parametrize("name", ["table", "cone"])
def test_things_stand_on_their_base(name):
    shape = SHAPES[name]
    heights = normalise(turned(shape, 2), "unknown").vertices[:, 2]
    assert np.corrcoef(heights, shape.vertices[:, 2])[0, 1] == pytest.approx(1)


def test_a_mesh_whose_normals_are_sampled_gets_the_same_box():
    fine = trimesh.Trimesh(
        *trimesh.remesh.subdivide_to_size(SHAPES["bracket"].vertices, SHAPES["bracket"].faces, 0.05)
    )
    assert len(fine.faces) > 20_000
    np.testing.assert_allclose(pose(turned(fine, 3), "unknown").extents, [3, 2, 1], atol=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_no_pose_mirrors_the_mesh(seed):
    shape = SHAPES["snowman"]
    posed = pose(turned(shape, seed), "unknown")
    assert trimesh.Trimesh(posed.mesh.vertices, shape.faces).volume > 0
    np.testing.assert_allclose(np.linalg.det(posed.turns), 1)


def test_cameras_circle_two_guesses_at_up_unless_it_is_known():
    bracket = turned(SHAPES["bracket"], 0)
    np.testing.assert_array_equal(cameras_for(pose(bracket, "y").turns), RING)
    ups = np.einsum("nij,ni->nj", cameras_for(pose(bracket, "unknown").turns), RING[:, :, 2]).round(6)
    assert (ups[:9] == [0, 0, 1]).all()
    assert len(np.unique(ups[1::3] + 0.0, axis=0)) == 2
