"""Leaving out the faces that cannot show in a view, which are most of those of a fine mesh.

Mesa takes ten times longer to set a triangle up than these loops take to rule it out.
"""

import numpy as np
from numba import njit

# Lengths are in sample widths.
MARGIN = np.float32(1 / 256)  # the rasteriser rounds corners, which moves them by up to half of this
HIDDEN = np.float32(1)  # how far behind another a face must lie
MOST_SAMPLES = 16  # in a face's bounding box; a larger face is drawn without a test
FAR = np.float32(-1e9)
ONES, SIGNS = np.uint64(0x0001_0001_0001_0001), np.uint64(0x8000_8000_8000_8000)

Box = tuple[int, int, int, int]  # the first and last column of samples, and the first and last row


def visible_faces(places: np.ndarray, faces: np.ndarray, side: int) -> np.ndarray:
    """`places` is 3 x V float32: x, y and nearness, with samples at 0, 1, ..., `side` - 1 along x and y."""
    lanes, front = _lanes(places, side), np.full((side, side), FAR)
    # Unsigned indices spare the loops a test for negative ones.
    crossing = _crossing(lanes.view(np.uint64).ravel(), faces.view(np.uint32))
    return _unhidden(places[2], lanes, _touching(places, lanes, crossing, front), front).view(np.int32)


@njit(cache=True, fastmath=True)
def _lanes(places: np.ndarray, side: int) -> np.ndarray:
    """Samples stand in lines along x, y and both diagonals. For each way: 2k on line k, 2k + 1 past it."""
    lanes = np.empty((places.shape[1], 4), np.uint16)
    for vertex in range(len(lanes)):
        x, y = places[0, vertex], places[1, vertex]
        lanes[vertex, 0], lanes[vertex, 1] = _lane(x, MARGIN), _lane(y, MARGIN)
        lanes[vertex, 2] = _lane(x + y, MARGIN + MARGIN)
        lanes[vertex, 3] = _lane(x - y + np.float32(side), MARGIN + MARGIN)
    return lanes


@njit(cache=True)
def _crossing(lanes: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """The faces that meet a line of samples in all four ways, which are tested at once in one word."""
    kept, count = np.empty_like(faces), 0
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        meets = (lanes[a] ^ lanes[b]) | (lanes[a] ^ lanes[c]) | (~lanes[a] & ONES)
        count = _keep(kept, count, a, b, c, not (meets - ONES) & SIGNS)  # only a zero borrows
    return kept[:count]


@njit(cache=True, fastmath=True)
def _touching(places: np.ndarray, lanes: np.ndarray, faces: np.ndarray, front: np.ndarray) -> np.ndarray:
    """Those that may cover a sample. `front` gets a nearness at which each sample is surely covered."""
    x, y, near = places[0], places[1], places[2]
    count = 0
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        column, _, row, high = box = _box(lanes, a, b, c)
        touches = _is_large(box)
        if not touches:
            xa, xb, xc, ya, yb, yc = x[a], x[b], x[c], y[a], y[b], y[c]
            slack = MARGIN * (max(xa, xb, xc) - min(xa, xb, xc) + max(ya, yb, yc) - min(ya, yb, yc))
            farthest = min(near[a], near[b], near[c])
            while row <= high:
                u, v = np.float32(column), np.float32(row)
                areas = (  # twice those that the sample spans with each side
                    (xa - u) * (yb - v) - (ya - v) * (xb - u),
                    (xb - u) * (yc - v) - (yb - v) * (xc - u),
                    (xc - u) * (ya - v) - (yc - v) * (xa - u),
                )
                inside = max(min(areas), -max(areas))  # whichever way the face is wound
                touches |= inside >= -slack
                front[row, column] = max(front[row, column], farthest + FAR * np.float32(inside <= slack))
                row, column = _next_sample(row, column, box)
        count = _keep(faces, count, a, b, c, touches)
    return faces[:count]


@njit(cache=True, fastmath=True)
def _unhidden(near: np.ndarray, lanes: np.ndarray, faces: np.ndarray, front: np.ndarray) -> np.ndarray:
    count = 0
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        column, _, row, high = box = _box(lanes, a, b, c)
        shows, reach = _is_large(box), max(near[a], near[b], near[c]) + HIDDEN
        while row <= high and not shows:
            shows = front[row, column] <= reach
            row, column = _next_sample(row, column, box)
        count = _keep(faces, count, a, b, c, shows)
    return faces[:count]


@njit(inline="always")
def _lane(place: float, margin: float) -> int:
    return np.int32(np.ceil(place - margin) + np.floor(place + margin))


@njit(inline="always")
def _box(lanes: np.ndarray, a: int, b: int, c: int) -> Box:
    xs, ys = (lanes[a, 0], lanes[b, 0], lanes[c, 0]), (lanes[a, 1], lanes[b, 1], lanes[c, 1])
    return (min(xs) + 1) // 2, max(xs) // 2, (min(ys) + 1) // 2, max(ys) // 2


@njit(inline="always")
def _is_large(box: Box) -> bool:
    return (box[1] - box[0] + 1) * (box[3] - box[2] + 1) > MOST_SAMPLES


@njit(inline="always")
def _next_sample(row: int, column: int, box: Box) -> tuple[int, int]:
    return row + (column == box[1]), box[0] if column == box[1] else column + 1


@njit(inline="always")
def _keep(faces: np.ndarray, count: int, a: int, b: int, c: int, wanted: bool) -> int:
    """Written whether wanted or not, since the processor could not predict that branch."""
    faces[count, 0], faces[count, 1], faces[count, 2] = a, b, c
    return count + wanted
