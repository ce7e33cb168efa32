"""Drawing only the faces that may show, since Mesa spends far longer on a face than it takes to rule it out.

A sample is a point at which the rasteriser tests for a face. On a fine mesh most faces cover none.
"""

from collections.abc import Callable

import numpy as np
from numba import njit

from hert.preprocessing.views.shading import FRAMES_DEEP, NEAREST

MARGIN = np.float32(1 / 256)  # in sample widths: twice the most by which the rasteriser rounds a corner
TINY = 4  # a face whose bounding box holds at most this many samples is tested against each of them
# The lowest and the highest bit of each of the four 16-bit lane numbers in a word.
ONES, SIGNS = np.uint64(0x0001_0001_0001_0001), np.uint64(0x8000_8000_8000_8000)

Box = tuple[
    np.uint64, np.uint64, np.uint64, np.uint64
]  # left, right, top, bottom; right and bottom exclusive


def draw_visible(
    draw: Callable[[np.ndarray], np.ndarray], seen: np.ndarray, faces: np.ndarray, side: int
) -> np.ndarray:
    """The picture that `draw(faces)` would give. `seen` is 3 x V, framed from -1 to 1, and is overwritten.

    Faces that fall between the samples are left out. Those wound towards the camera are drawn first, and
    then whichever others they do not hide. So no mesh need be closed or wound one way.
    """
    seen *= np.array([[side / 2], [-side / 2], [NEAREST / 2 / FRAMES_DEEP]], np.float32)
    seen += np.array([[(side - 1) / 2], [(side - 1) / 2], [NEAREST / 2]], np.float32)
    lanes = _lanes(seen[0], seen[1], side)
    # Unsigned indices spare the loops a test for negative ones.
    crossing = _crossing(lanes.view(np.uint64).ravel(), faces.view(np.uint32))
    fronts, backs = _touching(seen[0], seen[1], lanes, crossing)
    sample_width = NEAREST / FRAMES_DEEP / side
    return draw(_unhidden(seen[2], lanes, backs, draw(fronts)["near"], sample_width))


@njit(cache=True, fastmath=True)
def _lanes(columns: np.ndarray, rows: np.ndarray, side: int) -> np.ndarray:
    """Where each vertex lies among the lines of samples that run along x, y and both diagonals.

    For each of these four directions, its lane is 2k if it lies on line k, and 2k + 1 between k and k + 1.
    """
    lanes = np.empty((len(columns), 4), np.uint16)
    for vertex in range(len(lanes)):
        x, y = columns[vertex], rows[vertex]
        lanes[vertex, 0], lanes[vertex, 1] = _lane(x, MARGIN), _lane(y, MARGIN)
        lanes[vertex, 2] = _lane(x + y, MARGIN + MARGIN)
        lanes[vertex, 3] = _lane(x - y + np.float32(side), MARGIN + MARGIN)
    return lanes


@njit(cache=True)
def _crossing(lanes: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """The faces that meet a line of samples in all four directions. No other face can cover a sample.

    A face misses the lines of a direction if its corners share an odd lane, which leaves a zero in `meets`.
    """
    kept, count = np.empty_like(faces), 0
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        meets = (lanes[a] ^ lanes[b]) | (lanes[a] ^ lanes[c]) | (~lanes[a] & ONES)
        count = _keep(kept, count, a, b, c, not (meets - ONES) & SIGNS)  # a zero would underflow
    return kept[:count]


@njit(cache=True, fastmath=True)
def _touching(x: np.ndarray, y: np.ndarray, lanes: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, ...]:
    """The faces that may cover a sample: those that are wound towards the camera, and the others."""
    fronts, backs, front_count, back_count = np.empty_like(faces), np.empty_like(faces), 0, 0
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        left, right, top, bottom = _box(lanes, a, b, c)
        ux, uy, vx, vy = x[b] - x[a], y[b] - y[a], x[c] - x[a], y[c] - y[a]
        area = ux * vy - uy * vx
        touches = (right - left) * (bottom - top) > TINY
        if not touches:
            slack = MARGIN * (max(abs(ux), abs(vx), abs(ux - vx)) + max(abs(uy), abs(vy), abs(uy - vy)))
            column, row = left, top
            while row < bottom:
                px, py = np.float32(column) - x[a], np.float32(row) - y[a]
                first, second = ux * py - uy * px, px * vy - py * vx
                areas = first, second, area - first - second  # of one sign if the sample is inside
                touches |= max(min(areas), -max(areas)) >= -slack
                column += np.uint64(1)
                column, row = left if column == right else column, row + np.uint64(column == right)
        front_count = _keep(fronts, front_count, a, b, c, touches & (area < 0))
        back_count = _keep(backs, back_count, a, b, c, touches & (area >= 0))
    return fronts[:front_count], backs[:back_count]


@njit(cache=True, fastmath=True)
def _unhidden(
    nearness: np.ndarray, lanes: np.ndarray, faces: np.ndarray, drawn: np.ndarray, behind: float
) -> np.ndarray:
    """The faces that are not hidden: somewhere in their bounding box, nothing drawn is clearly nearer."""
    count = 0
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        left, right, row, bottom = _box(lanes, a, b, c)
        shows, reach = False, np.int32(max(nearness[a], nearness[b], nearness[c]) + behind)
        while row < bottom and not shows:
            for column in range(left, right):
                shows |= drawn[row, column] <= reach
            row += np.uint64(1)
        count = _keep(faces, count, a, b, c, shows)
    return faces[:count]


@njit(inline="always")
def _lane(place: np.float32, margin: np.float32) -> np.int32:
    return np.int32(np.ceil(place - margin) + np.floor(place + margin))


@njit(inline="always")
def _box(lanes: np.ndarray, a: int, b: int, c: int) -> Box:
    xs, ys = (lanes[a, 0], lanes[b, 0], lanes[c, 0]), (lanes[a, 1], lanes[b, 1], lanes[c, 1])
    return (
        np.uint64((min(xs) + 1) // 2),
        np.uint64(max(xs) // 2 + 1),
        np.uint64((min(ys) + 1) // 2),
        np.uint64(max(ys) // 2 + 1),
    )


@njit(inline="always")
def _keep(faces: np.ndarray, count: int, a: int, b: int, c: int, wanted: bool) -> int:
    """Append a face if it is wanted. Writing it either way avoids a branch that is hard to predict."""
    faces[count, 0], faces[count, 1], faces[count, 2] = a, b, c
    return count + wanted
