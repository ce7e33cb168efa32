"""Rectangular prisms, about 100 mm in size until they are scaled."""

from itertools import product

from manifold3d import Manifold
from numpy.random import Generator

from hert.datasets.demo.solids import bar, block, drilled, spread


def _stock(rng: Generator) -> tuple[float, float]:
    """The depth and height of a block that is 100 wide."""
    return rng.uniform(35, 85), rng.uniform(35, 70)


def _fixed(rng: Generator, part: Manifold, columns: list[float], depth: float) -> Manifold:
    """Drill up to two rows of holes for fixing."""
    return drilled(part, rng.uniform(3, 5.5), product(columns, spread(depth, int(rng.integers(0, 3)))))


def bearing_block(rng: Generator) -> Manifold:
    depth, height, width = rng.uniform(28, 55), rng.uniform(50, 75), rng.uniform(58, 74)
    part = block(100, depth, height * rng.uniform(0.3, 0.6)) + block(width, depth, height)
    part = drilled(part, rng.uniform(10, 16), [(0, height * 0.55)], "y")
    return _fixed(rng, part, [-43, 43], depth)


def manifold_block(rng: Generator) -> Manifold:
    depth, height = _stock(rng)
    ports = spread(90, int(rng.integers(2, 5)))
    part = drilled(block(100, depth, height), rng.uniform(4, 8), product(ports, [height / 2]), "y")
    return _fixed(rng, drilled(part, rng.uniform(4, 8), [(0, height / 2)], "x"), list(ports), depth)


def l_block(rng: Generator) -> Manifold:
    depth, height = _stock(rng)
    wall, floor = rng.uniform(28, 55), height * rng.uniform(0.4, 0.65)
    part = block(100, depth, height) - block(100, 99, 99, floor).translate((wall, 0, 0))
    return _fixed(rng, part, [rng.uniform(20, 35)], depth)


def u_block(rng: Generator) -> Manifold:
    depth, height = _stock(rng)
    part = block(100, depth, height) - block(rng.uniform(22, 52), 99, 99, height * rng.uniform(0.4, 0.7))
    if rng.random() < 0.5:
        part = drilled(part, rng.uniform(3, 6), [(0, height * 0.78)], "x")
    return _fixed(rng, part, [0], depth)


def t_block(rng: Generator) -> Manifold:
    depth, height = _stock(rng)
    part = block(100, depth, height * rng.uniform(0.4, 0.65)) + block(rng.uniform(32, 62), depth, height)
    return _fixed(rng, part, [0] if rng.random() < 0.5 else [-40, 40], depth)


def v_block(rng: Generator) -> Manifold:
    depth, height = _stock(rng)
    half, root = rng.uniform(20, 42), height * rng.uniform(0.4, 0.7)
    part = bar(
        [(-50, 0), (50, 0), (50, height), (half, height), (0, root), (-half, height), (-50, height)], depth
    )
    if rng.random() < 0.5:  # grooves for a clamp
        part -= block(120, 99, height * 0.15, height * 0.25) - block(86, 120, 99)
    return part


def step_block(rng: Generator) -> Manifold:
    depth, height = _stock(rng)
    steps, lowest = int(rng.integers(3, 6)), rng.uniform(0.3, 0.55)
    part = block(100, depth, height)
    for step in range(1, steps):
        tread = height * (1 - (1 - lowest) * step / (steps - 1))
        part -= block(100, 99, 99, tread).translate((100 * step / steps, 0, 0))
    return _fixed(rng, part, [-50 + 50 / steps], depth)
