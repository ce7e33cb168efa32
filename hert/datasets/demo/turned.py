"""Solids of revolution, about 100 mm in size until they are scaled."""

import numpy as np
from manifold3d import Manifold
from numpy.random import Generator

from hert.datasets.demo.solids import block, circle, disc, drilled, lathed, raised


def _shank(rng: Generator, radius: float, length: float) -> Manifold:
    """A rod whose lower end has rings in place of a thread."""
    heights = np.linspace(0, length * rng.uniform(0.3, 0.95), 2 * rng.integers(4, 9))
    rings = [(radius * (1 if i % 2 else 0.85), z) for i, z in enumerate(heights)]
    return lathed([(0, 0), *rings, (radius, length), (0, length)])


def bolt(rng: Generator) -> Manifold:
    radius, length = rng.uniform(6, 16), rng.uniform(40, 100)
    head = disc(radius * rng.uniform(1.6, 2), radius * rng.uniform(1, 1.6), length, sides=6)
    if rng.random() < 0.4:
        head += disc(radius * 2.2, radius * 0.3, length)
    return _shank(rng, radius, length) + head


def screw(rng: Generator) -> Manifold:
    radius, length = rng.uniform(6, 16), rng.uniform(40, 100)
    rim, top = radius * rng.uniform(1.5, 2), length + radius * rng.uniform(1, 1.8)
    under = radius if rng.random() < 0.4 else rim  # countersunk or cheese head
    head = lathed([(0, length), (under, length), (rim, top), (0, top)])
    floor = top - radius * 0.6
    drive = disc(radius * 0.8, 99, floor, sides=6) if rng.random() < 0.5 else block(99, radius / 2, 99, floor)
    return _shank(rng, radius, length) + head - drive


def nut(rng: Generator) -> Manifold:
    height = rng.uniform(20, 80)
    part = disc(50, height, sides=6)
    if rng.random() < 0.4:
        part += disc(rng.uniform(52, 62), height * 0.2)
    if rng.random() < 0.4:
        part += disc(rng.uniform(36, 42), height * rng.uniform(1.2, 1.5))
    return drilled(part, rng.uniform(20, 30), [(0, 0)])


def _hubbed(rng: Generator, wheel: Manifold, width: float) -> Manifold:
    """Give a wheel a bore, and perhaps a hub and holes that save weight."""
    hub = rng.uniform(12, 20)
    if rng.random() < 0.7:
        wheel += disc(hub, width + rng.uniform(5, 25))
    if rng.random() < 0.5:
        wheel = drilled(wheel, rng.uniform(4, 7), circle(29, int(rng.integers(3, 7))))
    return drilled(wheel, hub * rng.uniform(0.4, 0.7), [(0, 0)])


def gear(rng: Generator) -> Manifold:
    teeth, width, root = int(rng.integers(10, 36)), rng.uniform(8, 35), rng.uniform(41, 46)
    outline = circle(np.tile([root, root, 50, 50], teeth), 4 * teeth)
    return _hubbed(rng, raised(outline, width), width)


def pulley(rng: Generator) -> Manifold:
    grooves, width, root = rng.integers(1, 4), rng.uniform(12, 40), rng.uniform(38, 45)
    heights = np.linspace(width * 0.1, width * 0.9, 2 * grooves + 1)
    rim = [(root if i % 2 else 50, z) for i, z in enumerate(heights)]
    return _hubbed(rng, lathed([(0, 0), (50, 0), *rim, (50, width), (0, width)]), width)


def flange(rng: Generator) -> Manifold:
    width, neck = rng.uniform(6, 18), rng.uniform(16, 31)
    part = disc(50, width) + disc(neck, width + rng.uniform(5, 55))
    part = drilled(part, rng.uniform(3, 5), circle(40, int(rng.integers(3, 9))))
    return drilled(part, neck * rng.uniform(0.5, 0.85), [(0, 0)])


def shaft(rng: Generator) -> Manifold:
    lengths = rng.dirichlet(np.full(rng.integers(2, 6), 3)) * 100
    radii = rng.uniform(0.45, 1, len(lengths)) * rng.uniform(9, 22)
    ends = np.cumsum(lengths)
    steps = [(r, z) for r, end, length in zip(radii, ends, lengths, strict=True) for z in (end - length, end)]
    part = lathed([(0, 0), *steps, (0, ends[-1])])
    keyway = block(radii[0], radii[0] / 2, lengths[0] * 0.7, -1).translate((radii[0] * 1.2, 0, 0))
    return part - keyway if rng.random() < 0.5 else part
