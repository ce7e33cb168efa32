"""What the families of parts are built from. Everything is centred in X and Y and stands on Z = 0."""

from collections.abc import Iterable, Sequence

import numpy as np
from manifold3d import CrossSection, Manifold, OpType

SEGMENTS = 24
THROUGH = 2000.0  # longer than any part

Outline = Sequence[tuple[float, float]]


def disc(radius: float, height: float, z: float = 0, sides: int = SEGMENTS) -> Manifold:
    return Manifold.cylinder(height, radius, radius, sides).translate((0, 0, z))


def block(x: float, y: float, height: float, z: float = 0) -> Manifold:
    return Manifold.cube((x, y, height)).translate((-x / 2, -y / 2, z))


def lathed(outline: Outline) -> Manifold:
    """Turn an outline of (radius, z) about Z."""
    return CrossSection.even_odd([np.array(outline, float)]).revolve(SEGMENTS)


def raised(outline: Outline | np.ndarray, height: float) -> Manifold:
    """Extrude an outline of (x, y) along Z."""
    return CrossSection.even_odd([np.array(outline, float)]).extrude(height)


def bar(outline: Outline, length: float) -> Manifold:
    """Extrude an outline of (x, z) along Y."""
    return raised(outline, length).translate((0, 0, -length / 2)).rotate((90, 0, 0))


def bent(line: Outline, thickness: float, length: float) -> Manifold:
    """A sheet whose middle follows a line of (x, z), extruded along Y."""
    points = np.array(line, float)
    along = np.diff(points, axis=0)
    normals = along[:, ::-1] * (-1, 1) / np.linalg.norm(along, axis=1, keepdims=True)
    before, after = np.vstack([normals[:1], normals]), np.vstack([normals, normals[-1:]])
    mitres = (before + after) / (1 + (before * after).sum(1, keepdims=True)) * thickness / 2
    return bar([*(points + mitres), *(points - mitres)[::-1]], length)


def drilled(part: Manifold, radius: float, centres: Iterable[Sequence[float]], axis: str = "z") -> Manifold:
    """Drill right through. Centres are (x, y) for axis z, (x, z) for axis y and (y, z) for axis x."""
    drill = disc(radius, THROUGH, -THROUGH / 2, sides=16)
    holes = [drill.translate((*centre, 0)) for centre in centres]
    turn = {"z": (0, 0, 0), "y": (90, 0, 0), "x": (90, 0, 90)}[axis]
    return part - Manifold.batch_boolean(holes, OpType.Add).rotate(turn)


def circle(radius: float | np.ndarray, count: int) -> np.ndarray:
    angles = np.arange(count) * 2 * np.pi / count
    return np.stack([radius * np.cos(angles), radius * np.sin(angles)], axis=1)


def spread(width: float, count: int) -> np.ndarray:
    """The middles of equal parts of a width."""
    return ((np.arange(count) + 0.5) / count - 0.5) * width
