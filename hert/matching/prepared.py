"""A mesh made ready for any number of comparisons."""

from functools import cached_property

import numpy as np

from hert.matching.facets import facets_of
from hert.matching.gauge import exposed
from hert.matching.invariants import means
from hert.matching.tree import build_tree
from hert.preprocessing.mesh import Mesh
from hert.preprocessing.surface import Surface

SAMPLES = 480  # spread by area
GUIDES = 96  # of those, and as many of the triangles' centres, steer the alignment
MOST_GAPS, BEYOND = 5000, 8  # probes beyond rims, and the fewest tolerances by which they lie beyond

# Flat faces may differ by this share of the part's diameter, and by so many millimetres at most.
FLAT_SHARE, FLAT_MOST = 3e-4, 0.02
# Text files round coordinates to three decimals or six digits. That counts up to a share of the diameter.
DECIMALS, DIGITS, ROUNDING_SHARE = 0.002, 1e-5, 2e-3


class Prepared:
    """Its coordinates are about the surface's centre and along its principal axes, the shortest first.

    A probe is a row of eight numbers: a point, the normal there and its triangle's traits. A vertex has zeros
    for the last five.
    """

    def __init__(self, mesh: Mesh) -> None:
        surface = Surface.of(mesh)
        variances, axes = np.linalg.eigh(surface.covariance)
        axes[:, 0] *= np.sign(np.linalg.det(axes))
        self.to_file = transform(axes, mesh.vertices[0] - surface.vertices[0])
        self.surface = surface = surface.moved(axes.T, 1)
        self.spreads = np.sqrt(np.abs(variances))
        self.radius = float(np.linalg.norm(self.spreads))
        self.diameter = 2 * float(np.linalg.norm(surface.vertices, axis=1).max())
        farthest = float(np.linalg.norm(self.to_file[:3, 3])) + self.diameter
        rounding = min(DECIMALS + DIGITS * farthest, ROUNDING_SHARE * self.diameter)
        self.tolerance = max(min(FLAT_SHARE * self.diameter, FLAT_MOST), rounding)

        self.facets = facets_of(surface.vertices, surface.faces, surface.areas, self.diameter)
        self.slack = float(self.facets.traits[:, 0].max())
        corners = surface.vertices[surface.faces]
        self.normals = surface.normals(np.arange(len(corners)))
        self.tree = build_tree(corners, self.normals, self.facets.traits)
        self.samples = self.sampled(SAMPLES)
        # Small features have little area but many triangles.
        faces = np.linspace(0, len(corners) - 1, GUIDES).astype(int)
        guides = np.vstack(
            [self.samples[:: SAMPLES // GUIDES], self.probes_at(corners[faces].mean(axis=1), faces)]
        )
        self.guides = guides[exposed(self.tree, guides)]
        self.has_buried_faces = len(self.guides) < len(guides)

    def sampled(self, count: int) -> np.ndarray:
        """Probes spread evenly by area."""
        fractions = np.outer([0.7548776662, 0.5698402910], np.arange(1, count + 1)) % 1  # Roberts' sequence
        return self.probes_at(*self.surface.sample(fractions))

    def probes_at(self, points: np.ndarray, faces: np.ndarray) -> np.ndarray:
        return np.column_stack([points, self.normals[faces], self.facets.traits[faces]])

    @cached_property
    def lopsidedness(self) -> np.ndarray:
        """It points to the side that reaches farther out, as a bolt's tip does."""
        return means(self.surface.vertices / self.radius, self.surface.faces, self.surface.shares)[1]

    @cached_property
    def probes(self) -> np.ndarray:
        """The samples, every triangle's centre and every vertex, so that no feature falls between them."""
        vertices, faces = self.surface.vertices, self.surface.faces[self.tree.order]
        centres = self.probes_at(vertices[faces.T].mean(axis=0), self.tree.order)
        places = np.zeros(
            len(vertices), int
        )  # in the tree's order, each search starts where the last one ended
        places[faces] = np.arange(len(faces))[:, None]
        return np.vstack([self.samples, centres, np.pad(vertices[np.argsort(places)], ((0, 0), (0, 5)))])

    @cached_property
    def gaps(self) -> np.ndarray:
        """Probes just beyond the rims of an open surface. A hole in a sheet has no walls to show it."""
        faces, corners = np.divmod(self.facets.rims[:: 1 + len(self.facets.rims) // MOST_GAPS], 3)
        start, end = (self.surface.vertices[self.surface.faces[faces, (corners + n) % 3]] for n in (0, 1))
        outward = np.cross(end - start, self.normals[faces])
        lengths = np.linalg.norm(outward, axis=1, keepdims=True) + 1e-300
        steps = np.maximum(lengths / 2, BEYOND * self.tolerance)
        return self.probes_at((start + end) / 2 + outward * (steps / lengths), faces)


def transform(linear: np.ndarray, shift: np.ndarray | float = 0) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = linear, shift
    return matrix


def scale_of(matrix: np.ndarray) -> float:
    return float(np.linalg.norm(matrix[0, :3]))
