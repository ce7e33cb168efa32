"""One part from its family's name, its number and a seed."""

import zlib

import numpy as np

from hert.datasets.demo import milled, sheet, turned
from hert.preprocessing.mesh import Mesh


def make_part(family: str, number: int, seed: int) -> Mesh:
    """The part rests on one of its sides, centred over the origin, and is 20 to 200 mm long or so."""
    rng = np.random.default_rng([seed, zlib.crc32(family.encode()), number])
    part = {**vars(turned), **vars(milled), **vars(sheet)}[family](rng)
    tipped = [(0, 0), (0, 0), (0, 0), (180, 0), (90, 0), (0, 90)][rng.integers(6)]
    made = part.rotate((*tipped, 90 * int(rng.integers(4)))).to_mesh64()
    vertices = made.vert_properties[:, :3] * 0.2 * 10 ** rng.random()
    low, high = vertices.min(0), vertices.max(0)
    return Mesh(vertices - [*(low + high)[:2] / 2, low[2]], made.tri_verts.astype(np.int64))
