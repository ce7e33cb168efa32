"""Normals and depths -> a lit grey picture with its outlines and creases drawn in."""

import numpy as np
from numba import njit

from hert.preprocessing.vectors import dot

WHITE = 255
SUPERSAMPLING = 2  # samples along each side of a pixel

LIGHT = (-0.39, 0.49, 0.78)  # right, up, and towards the camera
SHADOW, LIT = 0.3, 0.92
OUTLINE, CREASE = 0.3, 0.5  # the share of its brightness that a sample on such a line keeps
STEP = 7  # an outline is where depth bends by more than this many sample widths
CREASE_COSINE = 0.8

# A sample is four bytes: the normal's x and y, and 16 bits of nearness, which is 0 for the background.
SAMPLE = np.dtype([("x", "u1"), ("y", "u1"), ("near", "<u2")])
NEAREST = 65535
FRAMES_DEEP = 8  # the range of nearness, in widths of the frame


@njit(cache=True, fastmath=True)
def shade(samples: np.ndarray) -> np.ndarray:
    """A square of SAMPLE -> uint8 grey, SUPERSAMPLING times smaller. Its rim must be background."""
    side = len(samples)
    step = STEP * NEAREST / FRAMES_DEEP / side
    ink = np.zeros((side // SUPERSAMPLING, side // SUPERSAMPLING), np.float32)
    for y in range(1, side - 1):
        above, row, below = samples[y - 1], samples[y], samples[y + 1]
        for x in range(1, side - 1):
            here = row[x]
            across = np.int32(row[x - 1].near) + np.int32(row[x + 1].near)
            down = np.int32(above[x].near) + np.int32(below[x].near)
            if across + down + here.near == 0:
                continue
            normal = _normal(here)
            grey = SHADOW + (LIT - SHADOW) * max(dot(normal, LIGHT), 0) if here.near else 1.0
            if max(abs(across - 2 * here.near), abs(down - 2 * here.near)) > step:
                grey *= OUTLINE
            elif min(dot(normal, _normal(row[x - 1])), dot(normal, _normal(above[x]))) < CREASE_COSINE:
                grey *= CREASE
            ink[y // SUPERSAMPLING, x // SUPERSAMPLING] += 1 - grey
    return (np.float32(WHITE + 0.5) - ink * np.float32(WHITE / SUPERSAMPLING**2)).astype(np.uint8)


_COMPONENT = np.linspace(-1, 1, 256)
_TOWARDS = np.sqrt(np.maximum(1 - _COMPONENT[:, None] ** 2 - _COMPONENT**2, 0)).astype(np.float32)


@njit(inline="always")
def _normal(sample: np.record) -> tuple[float, float, float]:
    return _COMPONENT[sample.x], _COMPONENT[sample.y], float(_TOWARDS[sample.x, sample.y])
