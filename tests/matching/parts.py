"""Generated parts whose differences are known exactly. Lengths are in millimetres."""

import numpy as np
from manifold3d import CrossSection, Manifold, ManifoldError, Mesh64
from scipy.spatial.transform import Rotation

from hert.preprocessing.mesh import Mesh
from hert.preprocessing.reading import clean_mesh
from hert.preprocessing.surface import Surface


def mesh_of(solid: Manifold) -> Mesh:
    mesh = solid.to_mesh64()
    return clean_mesh(mesh.vert_properties[:, :3], mesh.tri_verts)


def posed(mesh: Mesh, seed: int, scale: float = 1) -> Mesh:
    """Turned, moved and with its faces in another order. A negative scale mirrors it."""
    random = np.random.default_rng(seed)
    vertices = Rotation.random(random_state=random).apply(scale * mesh.vertices)
    vertices += random.normal(size=3) * np.ptp(vertices)
    return clean_mesh(vertices, random.permutation(mesh.faces))


def rod(diameter: float, length: float, sides: int = 32, at: tuple = (0, 0, 0)) -> Manifold:
    return Manifold.cylinder(length, diameter / 2, quality=sides).translate(at)


def bracket(sides: int = 32) -> Manifold:
    """80 mm long, and unlike its mirror image."""
    solid = Manifold.cube((80, 40, 4)) + Manifold.cube((4, 40, 30))
    return solid - rod(8, 6, sides, (60, 12, -1)) - rod(6, 6, sides, (30, 28, -1))


def plate(holes: float = 3.2, sides: int = 32, width: float = 60) -> Manifold:
    solid = Manifold.cube((80, width, 3), center=True)
    for x, y in (-30, -20), (30, -20), (-30, 20), (30, 20):
        solid -= rod(holes, 6, sides, (x, y, -3))
    return solid


def gear(teeth: int, sides: int = 32) -> Manifold:
    """Of one outer diameter, whatever the number of teeth."""
    angles = 2 * np.pi / teeth * (np.arange(teeth)[:, None] + [0, 0.2, 0.5, 0.7]).ravel()
    radii = np.tile([34, 36, 36, 34], teeth)
    outline = np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])
    return CrossSection([outline]).extrude(8) - rod(10, 10, sides, (0, 0, -1))


def bolt(diameter: float = 4, length: float = 20, sides: int = 32) -> Manifold:
    """With a hexagonal head, and a point that is chamfered at 30 degrees."""
    point = Manifold.cylinder(0.1 * diameter, 0.33 * diameter, diameter / 2, quality=sides)
    shank = rod(diameter, length - 0.1 * diameter, sides, (0, 0, 0.1 * diameter))
    return point + shank + rod(2 * diameter, 0.7 * diameter, 6, (0, 0, length))


def screw(sides: int = 32) -> Manifold:
    """A bolt with a thread."""
    section = CrossSection.circle(2.7, sides).translate((0.3, 0))
    return section.extrude(12, 8 * sides, 8 * 360) + rod(11, 4, 6, (0, 0, 12))


def with_feature(mesh: Mesh, seed: int, boss: bool) -> tuple[Mesh, np.ndarray] | None:
    """With a hole or boss, a fortieth of the part's length across, and its place. None if it is no solid."""
    try:
        solid = Manifold(Mesh64(np.array(mesh.vertices), mesh.faces.astype(np.uint64)))
    except ManifoldError:
        return None
    surface, random, width = Surface.of(mesh), np.random.default_rng(seed), mesh.extents.max() / 40
    face = random.choice(len(mesh.faces), 1, p=surface.shares)
    place = mesh.vertices[mesh.faces[face[0]]].mean(axis=0)
    turn = Rotation.align_vectors(surface.normals(face), [[0, 0, 1]])[0].as_matrix()
    peg = rod(width, 2 * width, 20, (0, 0, -width)).transform(np.column_stack([turn, place]))
    return mesh_of(solid + peg if boss else solid - peg), place
