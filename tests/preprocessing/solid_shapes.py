"""Small solids with known volumes, and ways to place and damage them."""

import numpy as np
from scipy.spatial.transform import Rotation

from hert.datasets.demo.solids import block, disc
from hert.preprocessing.mesh import Mesh
from hert.preprocessing.reading import clean_mesh


def mesh_of(solid):
    made = solid.to_mesh64()
    return clean_mesh(made.vert_properties[:, :3], made.tri_verts.astype(int))


def bracket(sides=24):
    """Unlike its mirror image."""
    hole = disc(3, 9, -1, sides).translate((9, 4, 0))
    return mesh_of(block(40, 20, 4) + block(4, 20, 15).translate((-18, 0, 0)) - hole)


CUBE = mesh_of(block(10, 10, 10))
PIN = mesh_of(disc(2, 12, sides=32))
HOLLOW = mesh_of(block(10, 10, 10) - block(4, 4, 4, 3))
BRACKET = bracket()


def place(*shift, seed=None, scale=1):
    matrix = np.eye(4)
    matrix[:3, :3] = (np.eye(3) if seed is None else Rotation.random(random_state=seed).as_matrix()) * scale
    matrix[: len(shift), 3] = shift
    return matrix


def moved(mesh, *shift, **how):
    matrix = place(*shift, **how)
    return Mesh(mesh.vertices @ matrix[:3, :3].T + matrix[:3, 3], mesh.faces)


def together(*meshes):
    firsts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes)])
    faces = [mesh.faces + first for mesh, first in zip(meshes, firsts, strict=False)]
    return Mesh(np.concatenate([mesh.vertices for mesh in meshes]), np.concatenate(faces))


def flipped(mesh, share=1.0):
    chosen = np.random.default_rng(0).random((len(mesh.faces), 1)) < share
    return Mesh(mesh.vertices, np.where(chosen, mesh.faces[:, ::-1], mesh.faces))


def shuffled(mesh):
    return Mesh(mesh.vertices, np.random.default_rng(0).permutation(mesh.faces))


def sides_of(mesh):
    """A mesh for each direction that faces look in."""
    a, b, c = mesh.vertices[mesh.faces.T]
    normals = np.cross(b - a, c - a)
    normals = (normals / np.linalg.norm(normals, axis=1, keepdims=True)).round(6) + 0.0
    labels = np.unique(normals, axis=0, return_inverse=True)[1].ravel()
    return [clean_mesh(mesh.vertices, mesh.faces[labels == label]) for label in range(labels.max() + 1)]


def cracked(mesh):
    """No two sides share a vertex."""
    random = np.random.default_rng(0)
    return together(*(moved(side, *random.normal(0, 1e-4, 3)) for side in sides_of(mesh)))
