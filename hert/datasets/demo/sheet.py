"""Thin-walled parts, about 100 mm in size until they are scaled."""

from itertools import product

import numpy as np
from manifold3d import Manifold
from numpy.random import Generator

from hert.datasets.demo.solids import bar, bent, block, drilled, spread


def _stock(rng: Generator) -> tuple[float, float, float]:
    """The sheet's thickness, and the depth and height of a part that is 100 wide."""
    return rng.uniform(1.2, 4), rng.uniform(25, 100), rng.uniform(20, 60)


def _punched(rng: Generator, part: Manifold, columns: list[float], depth: float) -> Manifold:
    rows = spread(depth, rng.integers(1, 2 + int(depth // 30)))
    return drilled(part, rng.uniform(2.5, 5.5), product(columns, rows))


def plate(rng: Generator) -> Manifold:
    thickness, depth, _ = _stock(rng)
    part = block(100, depth, thickness)
    if rng.random() < 0.5:
        part -= block(rng.uniform(15, 45), depth * rng.uniform(0.2, 0.5), 99, -9)
    return _punched(rng, part, list(spread(100, int(rng.integers(2, 6)))), depth)


def angle_bracket(rng: Generator) -> Manifold:
    thickness, depth, height = _stock(rng)
    part = bent([(-50, height * 1.5), (-50, 0), (50, 0)], thickness, depth)
    part = drilled(part, rng.uniform(2.5, 5.5), product(spread(depth, 2), [height]), "x")
    return _punched(rng, part, list(spread(80, int(rng.integers(1, 4)))), depth)


def gusset_bracket(rng: Generator) -> Manifold:
    thickness, depth, height = _stock(rng)
    reach = rng.uniform(0.5, 1)
    rib = bar([(-50, 0), (100 * reach - 50, 0), (-50, height * 1.5 * reach)], thickness)
    part = bent([(-50, height * 1.5), (-50, 0), (50, 0)], thickness, depth)
    for y in [0] if rng.random() < 0.5 else [-depth * 0.45, depth * 0.45]:
        part += rib.translate((0, y, 0))
    return drilled(part, rng.uniform(2, 3.5), product([30], spread(depth, 2)))


def channel(rng: Generator) -> Manifold:
    thickness, depth, height = _stock(rng)
    line = [(-50, height), (-50, 0), (50, 0), (50, height)]
    if rng.random() < 0.4:  # lips
        line = [(-38, height), *line, (38, height)]
    return _punched(rng, bent(line, thickness, depth * 1.5), [0] if rng.random() < 0.5 else [-22, 22], depth)


def z_bracket(rng: Generator) -> Manifold:
    thickness, depth, height = _stock(rng)
    web, lean = rng.uniform(-15, 10), rng.choice([0, 12])
    part = bent([(-50, 0), (web, 0), (web + lean, height), (50, height)], thickness, depth)
    return _punched(rng, part, [-36, 36], depth)


def saddle_clamp(rng: Generator) -> Manifold:
    thickness, depth, height = _stock(rng)
    half = rng.uniform(16, 32)
    arch = [(-half, height), (half, height)]
    if rng.random() < 0.6:
        arch = [(-half * np.cos(a), height / 3 + half * np.sin(a)) for a in np.linspace(0, np.pi, 11)]
    part = bent([(-50, 0), (-half, 0), *arch, (half, 0), (50, 0)], thickness, depth * 0.7)
    return _punched(rng, part, [-41, 41], depth * 0.7)


def tray(rng: Generator) -> Manifold:
    thickness, depth, height = _stock(rng)
    depth, height = 30 + depth * 0.6, height * 0.6
    part = block(100, depth, height)
    if rng.random() < 0.4:  # a rim
        part += block(112, depth + 12, thickness, height - thickness)
    part -= block(100 - 2 * thickness, depth - 2 * thickness, 99, thickness)
    return _punched(rng, part, [-32, 32], depth * 0.8) if rng.random() < 0.6 else part
