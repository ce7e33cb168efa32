import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation
from trimesh.creation import box, cone, cylinder, icosphere

from hert.preprocessing.axes import Surface
from hert.preprocessing.mesh import Mesh
from hert.preprocessing.pose import normalise, posed, rotation
from hert.preprocessing.settings import PreprocessSettings
from hert.preprocessing.views import render_views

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


@pytest.mark.parametrize("name", SHAPES)
def test_a_turned_scaled_and_recut_copy_gives_the_same_views(name):
    def views(mesh):
        return render_views(normalise(mesh, "unknown"), PreprocessSettings(size=48)).astype(int)

    shape = SHAPES[name]
    original = views(Mesh(shape.vertices, shape.faces))
    tolerance = 4 if name == "nearly a cube" else 1  # it may stand on another of its nearly equal sides
    for seed in range(3):
        copy = turned(shape.subdivide(np.arange(seed, len(shape.faces), 2)), seed, 25.4)
        assert np.linalg.det(rotation(copy, "unknown")) == pytest.approx(1)
        seen = views(copy)  # features are pooled over views, so a quarter turn about Z changes none
        assert min(np.abs(np.roll(seen, turn, 0) - original).mean() for turn in (0, 3, 6, 9)) < tolerance


@pytest.mark.parametrize("name", ["cube", "bracket", "table"])
def test_flat_sides_decide_the_box_where_principal_axes_would_not(name):
    _, extents = posed(turned(SHAPES[name], 1), "unknown")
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
    np.testing.assert_allclose(posed(turned(fine, 3), "unknown")[1], [3, 2, 1], atol=1e-6)
