import numpy as np
import pytest
from manifold3d import CrossSection, Manifold
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

from hert.datasets.twins import TWIN_DISTANCE, find_twins
from hert.preprocessing.mesh import Mesh
from hert.preprocessing.quadrature import MOST_POINTS
from hert.preprocessing.signature import signature

CORNERS = [(10, 10), (90, 10), (10, 50), (90, 50)]


def gear(teeth, sides):
    angles = (np.arange(teeth)[:, None] + [0, 0.15, 0.35, 0.5]).ravel() * 2 * np.pi / teeth
    root = 1 - 4.5 / (teeth + 2)
    outline = np.tile([root, 1, 1, root], teeth) * [np.cos(angles), np.sin(angles)]
    return CrossSection([outline.T.copy()]).extrude(0.3) - Manifold.cylinder(1, 0.2, 0.2, sides)


def drilled(part, holes, sides):
    for x, y in holes:
        part -= Manifold.cylinder(9, 4, 4, sides).translate((x, y, 0))
    return part


def parts(sides):
    """Each has a look-alike that is another part."""
    plate = Manifold.cube((100, 60, 5))
    bracket = drilled(Manifold.cube((60, 30, 3)) + Manifold.cube((3, 30, 25)), [(45, 8)], sides)
    head = Manifold.cylinder(6, 9, 9, 6)
    return [
        *(gear(teeth, sides) for teeth in (20, 21, 40, 41)),
        *(drilled(plate, holes, sides) for holes in ([], CORNERS, CORNERS[:3], CORNERS[:2], CORNERS[::3])),
        drilled(plate, [*CORNERS, (50, 30)], sides),
        *(head + Manifold.cylinder(length, 5, 5, sides) for length in (30, 32)),
        *(Manifold.cube((1, 1, length)) for length in (1, 1.05, 200)),
        Manifold.sphere(1, sides),
        bracket,
        bracket.mirror((1, 0, 0)),
    ]


def to_mesh(part):
    mesh = part.to_mesh()
    return Mesh(mesh.vert_properties[:, :3].astype(float), mesh.tri_verts)


def moved(mesh, seed):
    return Mesh(Rotation.random(rng=seed).apply(mesh.vertices) * 25.4 + 1e7, mesh.faces[::-1, ::-1])


@pytest.fixture(scope="module")
def originals():
    return np.array([signature(to_mesh(part)) for part in parts(64)])


def test_pose_scale_and_subdivision_hardly_change_it(originals):
    copies = [signature(moved(to_mesh(part.refine(3)), seed)) for seed, part in enumerate(parts(64))]
    assert np.linalg.norm(copies - originals, axis=1).max() < TWIN_DISTANCE / 2


def test_coarser_copies_are_twins_and_look_alikes_are_not(originals):
    copies = [signature(moved(to_mesh(part), seed)) for seed, part in enumerate(parts(32))]
    assert pdist(originals).min() > TWIN_DISTANCE
    assert find_twins(np.vstack([originals, copies])) == [[i, i + len(copies)] for i in range(len(copies))]


def test_one_triangle_has_a_finite_signature():
    found = signature(Mesh(np.eye(3), np.array([[0, 1, 2]])))
    assert found.dtype == np.float32
    assert np.isfinite(found).all()


def test_gathering_the_specks_of_a_fine_mesh_hardly_changes_it(originals):
    fine = to_mesh(parts(64)[2].refine_to_length(0.005))
    assert len(fine.faces) > MOST_POINTS
    assert np.linalg.norm(signature(moved(fine, 0)) - originals[2]) < TWIN_DISTANCE / 10
