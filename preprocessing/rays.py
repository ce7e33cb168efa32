"""Points on a surface, and what rays from them tell: which side is outside, how open and how thick it is."""

import os
from dataclasses import dataclass
from functools import cache

import numpy as np
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore import EmbreeDevice
from embreex.rtcore_scene import EmbreeScene

from hert.preprocessing.surface import Surface

SAMPLES = 2048
SLANTED_RAYS = 8  # on each side of a point, besides the one along its normal
CLEARANCE = 1e-4  # rays start this far off the surface, so that they miss their own face and its doubles
FAR = 1e3  # the length that a ray counts for if it hits nothing
HIDDEN_WEIGHT = 0.1
_NUDGE = np.array([3e-3, 2e-3, 1e-3])  # decides for a face whose plane passes through the centre


@dataclass(frozen=True)
class Probes:
    """A row for each point, in random order."""

    points: np.ndarray
    normals: np.ndarray  # outward
    openness: np.ndarray  # the share of outward rays that escape: 1 on a convex part, near 0 in a bore
    thickness: np.ndarray  # the distance inward to the next face; FAR on a lone sheet
    weights: np.ndarray  # low for faces that are shut in, which exporters keep or drop at will


def probe(surface: Surface) -> Probes:
    """The surface should have a radius near 1.

    The outside of a point is the side on which its rays travel farther. So the winding of faces is never
    used, and a mesh may be open, doubled or inside out.
    """
    random = np.random.RandomState(0)  # the one generator whose stream NumPy has frozen
    points, faces = surface.sample(random.random_sample((2, SAMPLES)))
    order = random.permutation(SAMPLES)
    points, normals = points[order], surface.normals(faces[order])
    normals *= np.copysign(1, np.einsum("ij,ij->i", normals, points + _NUDGE))[:, None]

    # A normal plus a random unit vector is drawn in proportion to the cosine, as diffuse light is.
    slanted = normals + 0.999 * unit(random.normal(size=(SLANTED_RAYS, SAMPLES, 3)))
    directions = np.concatenate([normals[None], unit(slanted)])
    sides = np.array([1, -1])[:, None, None, None]
    lengths = _cast(surface, points + sides * CLEARANCE * normals, sides * directions)

    flipped = lengths[1].mean(0) > lengths[0].mean(0)
    outward, inward = np.where(flipped, lengths[::-1], lengths)
    escapes = outward == FAR
    weights = np.where(escapes.any(0), 1, HIDDEN_WEIGHT)
    return Probes(
        points, np.where(flipped[:, None], -normals, normals), escapes[1:].mean(0), inward[0], weights
    )


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (lengths_of(vectors) + 1e-12)[..., None]


def lengths_of(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("...k,...k->...", vectors, vectors))


def _cast(surface: Surface, origins: np.ndarray, directions: np.ndarray) -> np.ndarray:
    scene = EmbreeScene(_embree(), robust=True)
    TriangleMesh(scene, surface.vertices.astype(np.float32), surface.faces)
    starts, ways = (
        rays.astype(np.float32).reshape(-1, 3) for rays in np.broadcast_arrays(origins, directions)
    )
    return np.minimum(scene.run(starts, ways, query="DISTANCE"), FAR).reshape(directions.shape[:-1])


@cache
def _embree() -> EmbreeDevice:
    """It takes a thread for each core that it finds as it starts, so it is shown one."""
    if not hasattr(os, "sched_setaffinity"):
        return EmbreeDevice()
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    try:
        return EmbreeDevice()
    finally:
        os.sched_setaffinity(0, cores)
