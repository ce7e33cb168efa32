"""Three axes that belong to a shape, whatever its pose and however it is cut into triangles."""

import numpy as np

from hert.preprocessing.mesh import Mesh
from hert.preprocessing.surface import Surface, draw

MOST_FACES = 20_000  # the normals of a larger mesh are sampled
SEEDS = 256  # normals that are tried as the direction of a flat side
FLAT_SIDES = 3
PARALLEL = np.cos(np.radians(2))


def natural_axes(surface: Surface) -> np.ndarray:
    """Three orthonormal rows: of frames built on principal axes and flat sides, the one with the least

        sum over its axes a of  mean sqrt|normal . a|  +  (deviation along a) / (radius of gyration).

    The first term is least when faces are square to the axes, and decides for machined shapes. The second
    is least on the principal axes, and decides for rounded ones.
    """
    if len(surface.faces) > MOST_FACES:
        faces, shares = draw(surface.shares, MOST_FACES), np.full(MOST_FACES, 1 / MOST_FACES)
    else:
        faces, shares = np.arange(len(surface.faces)), surface.shares
    normals, covariance = surface.normals(faces), surface.covariance
    frames = []
    for first in (*np.linalg.eigh(covariance)[1].T, *flat_sides(normals, shares, FLAT_SIDES)):
        plane = np.linalg.svd(first[None])[2][1:]
        seconds = [np.linalg.eigh(plane @ covariance @ plane.T)[1][:, 0]]
        across = normals @ plane.T
        lengths = np.linalg.norm(across, axis=1)
        walls = lengths > PARALLEL
        if shares[walls].any():
            seconds += flat_sides(across[walls] / lengths[walls, None], shares[walls], 2)
        frames += [(first, second @ plane, np.cross(first, second @ plane)) for second in seconds]
    axes = np.reshape(frames, (-1, 3))
    slant = shares @ np.sqrt(np.abs(normals @ axes.T))
    spread = np.sqrt(np.abs(np.einsum("ij,jk,ik->i", axes, covariance, axes)) / np.trace(covariance))
    return np.array(frames[(slant + spread).reshape(-1, 3).sum(1).argmin()])


def natural_extents(mesh: Mesh) -> np.ndarray:
    """The sides of the box along those axes, longest first."""
    surface = Surface.of(mesh)
    return np.sort(np.ptp(surface.vertices @ natural_axes(surface).T, axis=0))[::-1]


def flat_sides(normals: np.ndarray, shares: np.ndarray, count: int) -> list[np.ndarray]:
    """The directions that the most area faces, the largest first."""
    seeds = normals[np.unique(draw(shares, SEEDS))]
    witnesses = normals[draw(shares, 4 * SEEDS)]
    votes = (np.abs(seeds @ witnesses.T) > PARALLEL).sum(1)
    sides: list[np.ndarray] = []
    while len(sides) < count and votes.any():
        seed = seeds[votes.argmax()]
        cosines = normals @ seed
        side = (shares * cosines * (np.abs(cosines) > PARALLEL)) @ normals
        sides.append(side / np.linalg.norm(side))
        votes[np.abs(seeds @ seed) > PARALLEL] = 0
    return sides
