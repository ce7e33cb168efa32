from functools import cache

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from manifold3d import Manifold
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from hert.datasets.demo.generate import CLASSES
from hert.datasets.demo.parts import make_part
from hert.preprocessing.geometry import LENGTH, geometry
from hert.preprocessing.mesh import Mesh
from hert.preprocessing.points import sample_points
from hert.preprocessing.premade import discs
from hert.preprocessing.rays import probe
from hert.preprocessing.surface import Surface

PARTS = [make_part(family, 0, 0) for _, family in CLASSES]
some_part, seeds = st.integers(0, len(PARTS) - 1), st.integers(0, 2**32 - 1)


def described(mesh):
    return geometry(Surface.of(mesh))


@cache
def originals():
    return np.stack([described(part) for part in PARTS])


def distances(mesh):
    return np.linalg.norm(originals() - described(mesh), axis=1)


def turned(mesh, random):
    vertices = Rotation.random(random_state=random).apply(mesh.vertices)
    return Mesh(10 ** random.uniform(-3, 3) * (vertices + 500), mesh.faces)


def doubled(mesh, _):
    return Mesh(mesh.vertices, np.concatenate([mesh.faces, mesh.faces[:, ::-1]]))


def inside_out(mesh, _):
    return Mesh(mesh.vertices, mesh.faces[:, ::-1])


def wound_at_random(mesh, random):
    return Mesh(mesh.vertices, random.permuted(mesh.faces, axis=1))


def retessellated(mesh, random):
    some = np.flatnonzero(random.random(len(mesh.faces)) < 0.5)
    vertices, faces = trimesh.remesh.subdivide(mesh.vertices, mesh.faces, some)
    return Mesh(vertices, random.permutation(faces))


def torn(mesh, random):
    vertices, faces = trimesh.remesh.subdivide(*trimesh.remesh.subdivide(mesh.vertices, mesh.faces))
    return Mesh(vertices, faces[random.random(len(faces)) > 0.02])


@pytest.mark.parametrize("change", [turned, doubled, inside_out, wound_at_random, retessellated, torn])
@settings(max_examples=8)
@given(some_part, seeds)
def test_a_changed_mesh_is_nearest_to_its_original(change, part, seed):
    assert distances(change(PARTS[part], np.random.default_rng(seed))).argmin() == part


@settings(max_examples=8)
@given(some_part, seeds)
def test_normals_point_outward_however_the_faces_are_wound(part, seed):
    surface = Surface.of(wound_at_random(PARTS[part], np.random.default_rng(seed)))
    scale = np.trace(surface.covariance) ** -0.5
    probes = probe(surface.moved(np.eye(3), scale))
    volume = surface.areas.sum() * np.mean((probes.points / scale * probes.normals).sum(1)) / 3
    assert volume == pytest.approx(trimesh.Trimesh(PARTS[part].vertices, PARTS[part].faces).volume, rel=0.2)


def test_it_tells_walls_that_look_alike_from_outside():
    def bottle(wall):
        cavity = Manifold.cylinder(4 - 2 * wall, 1 - wall, 1 - wall, 48).translate((0, 0, wall))
        mesh = (Manifold.cylinder(4, 1, 1, 48) - cavity - Manifold.cylinder(2, 0.2, 0.2, 48)).to_mesh()
        return described(Mesh(np.array(mesh.vert_properties, float), np.array(mesh.tri_verts)))

    thin, also_thin, thick = map(bottle, (0.05, 0.06, 0.6))
    assert np.linalg.norm(thin - thick) > 2 * np.linalg.norm(thin - also_thin)


@pytest.mark.parametrize("width", [1, 1e-7])
def test_a_lone_triangle_has_a_descriptor(width):
    vector = described(Mesh(np.array([[0.0, 0, 0], [1, 0, 0], [0, width, 0]]), np.array([[0, 1, 2]])))
    assert vector.shape == (LENGTH,) and vector.dtype == np.float32 and np.isfinite(vector).all()


def test_points_stand_in_for_a_lost_mesh():
    random = np.random.default_rng(0)
    first, second = (
        np.stack([described(discs(sample_points(turned(part, random)).astype(float))) for part in PARTS])
        for _ in range(2)
    )
    assert np.mean(cdist(first, second).argmin(1) == np.arange(len(PARTS))) > 0.9
