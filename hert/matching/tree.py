"""A tree of boxes around triangles, and the searches that it makes quick."""

from typing import NamedTuple

import numpy as np
from numba import njit

from hert.preprocessing.vectors import Vector, cross, dot

LEAF = 4  # triangles
DEPTH = 64
NORMAL, SLACK, AREA, BOX_SLACK = 9, 12, 13, 6  # columns of a Tree's triangles and boxes
SAME_FACING = 0.3  # the least cosine between two normals, of either sign, that face the same way
ANY_FACING = (0.0, 0.0, 0.0)
RAYS = ((0.83, 0.41, 0.37), (0.29, 0.89, 0.35), (0.43, 0.31, 0.85))


class Tree(NamedTuple):
    triangles: np.ndarray  # F x 14: three corners, the unit normal, the slack and the facet's area
    boxes: np.ndarray  # N x 7: the low corner, the high corner and the largest slack inside
    order: np.ndarray  # the number that each triangle was given with
    spans: np.ndarray  # N x 2: a leaf's first triangle and their number, or the first of two children and 0


def build_tree(corners: np.ndarray, normals: np.ndarray, traits: np.ndarray) -> Tree:
    order, spans = _divide((corners[:, 0] + corners[:, 1] + corners[:, 2]) / 3)
    triangles = np.column_stack([corners.reshape(-1, 9), normals, traits])[order]
    return Tree(triangles, _boxes(triangles, spans), order, spans)


@njit(cache=True, nogil=True)
def _divide(centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Halve each box's longest side, until few triangles are left in it."""
    order, spans = np.arange(len(centres)), np.empty((2 * len(centres), 2), np.int32)
    depths = np.zeros(len(spans), np.int8)
    spans[0, 0], spans[0, 1] = 0, len(centres)
    node, nodes = 0, 1
    while node < nodes:
        start, count = spans[node, 0], spans[node, 1]
        if count > LEAF and depths[node] < DEPTH - 2:
            axis, longest, middle = 0, 0.0, 0.0
            for side in range(3):
                low, high = np.inf, -np.inf
                for at in range(start, start + count):
                    low, high = min(low, centres[at, side]), max(high, centres[at, side])
                if high - low > longest:
                    axis, longest, middle = side, high - low, (low + high) / 2
            split = start
            for at in range(start, start + count):
                if centres[at, axis] < middle:
                    order[at], order[split] = order[split], order[at]
                    for side in range(3):
                        centres[at, side], centres[split, side] = centres[split, side], centres[at, side]
                    split += 1
            if start < split < start + count:
                spans[nodes, 0], spans[nodes, 1] = start, split - start
                spans[nodes + 1, 0], spans[nodes + 1, 1] = split, start + count - split
                spans[node, 0], spans[node, 1] = nodes, 0
                depths[nodes] = depths[nodes + 1] = depths[node] + 1
                nodes += 2
        node += 1
    return order, spans[:nodes].copy()


@njit(cache=True, nogil=True)
def _boxes(triangles: np.ndarray, spans: np.ndarray) -> np.ndarray:
    boxes = np.empty((len(spans), 7))
    for node in range(len(spans) - 1, -1, -1):
        first, count = spans[node, 0], spans[node, 1]
        for side in range(7):
            if count:
                boxes[node, side] = np.inf if side < 3 else -np.inf
            elif side < 3:
                boxes[node, side] = min(boxes[first, side], boxes[first + 1, side])
            else:
                boxes[node, side] = max(boxes[first, side], boxes[first + 1, side])
        for face in range(first, first + count):
            boxes[node, BOX_SLACK] = max(boxes[node, BOX_SLACK], triangles[face, SLACK])
            for column in range(9):
                side = column % 3
                boxes[node, side] = min(boxes[node, side], triangles[face, column])
                boxes[node, side + 3] = max(boxes[node, side + 3], triangles[face, column])
    return boxes


@njit(cache=True, nogil=True)
def vector_at(rows: np.ndarray, row: int, column: int) -> Vector:
    return rows[row, column], rows[row, column + 1], rows[row, column + 2]


@njit(cache=True, nogil=True)
def _minus(u: Vector, v: Vector) -> Vector:
    return u[0] - v[0], u[1] - v[1], u[2] - v[2]


@njit(cache=True, nogil=True, error_model="numpy")
def offset(triangles: np.ndarray, face: int, point: Vector) -> Vector:
    """From the triangle's nearest spot to the point."""
    normal = vector_at(triangles, face, NORMAL)
    height = dot(normal, _minus(point, vector_at(triangles, face, 0)))
    best, least = (height * normal[0], height * normal[1], height * normal[2]), np.inf
    for corner in range(3):
        start = vector_at(triangles, face, 3 * corner)
        side, away = _minus(vector_at(triangles, face, (3 * corner + 3) % 9), start), _minus(point, start)
        if dot(cross(side, away), normal) <= 0:  # the point lies beyond this side
            along = min(max(dot(away, side) / (dot(side, side) + 1e-300), 0.0), 1.0)
            gap = away[0] - along * side[0], away[1] - along * side[1], away[2] - along * side[2]
            if dot(gap, gap) < least:
                best, least = gap, dot(gap, gap)
    return best


@njit(cache=True, nogil=True)
def _squared_gap(boxes: np.ndarray, node: int, point: Vector) -> float:
    x = max(boxes[node, 0] - point[0], point[0] - boxes[node, 3], 0.0)
    y = max(boxes[node, 1] - point[1], point[1] - boxes[node, 4], 0.0)
    z = max(boxes[node, 2] - point[2], point[2] - boxes[node, 5], 0.0)
    return x * x + y * y + z * z


@njit(cache=True, nogil=True)
def nearest(
    tree: Tree, point: Vector, facing: Vector, within: float, enough: float, guess: int, stack: np.ndarray
) -> tuple[float, int]:
    """The distance to the nearest triangle that is so `facing`, and its number; or `within` and -1.

    The search begins with the triangle `guess`, and ends at any that is `enough` near.
    """
    triangles, boxes, _, spans = tree
    least, found, top = within * within, -1, 1
    least_cosine = SAME_FACING * np.sqrt(dot(facing, facing))
    first, count, stack[0] = max(guess, 0), 1, 0
    while True:
        for face in range(first, first + count):
            normal = vector_at(triangles, face, NORMAL)
            height = dot(normal, _minus(point, vector_at(triangles, face, 0)))
            if height * height < least and abs(dot(normal, facing)) >= least_cosine:
                gap = offset(triangles, face, point)
                if dot(gap, gap) < least:
                    least, found = dot(gap, gap), face
        if top == 0 or (found >= 0 and least <= enough * enough):
            return np.sqrt(least), found
        top -= 1
        node, count = stack[top], 0
        gap_squared = _squared_gap(boxes, node, point)
        while gap_squared < least and not count:
            first, count = spans[node, 0], spans[node, 1]
            if not count:
                left, right = _squared_gap(boxes, first, point), _squared_gap(boxes, first + 1, point)
                node, gap_squared = first + (right < left), min(left, right)
                if max(left, right) < least:
                    stack[top] = first + (right >= left)
                    top += 1


@njit(cache=True, nogil=True)
def slack_at(tree: Tree, point: Vector, margin: float, stack: np.ndarray) -> float:
    """The largest slack of the triangles that lie within their slack, plus the margin, of the point."""
    triangles, boxes, _, spans = tree
    largest, top, stack[0] = 0.0, 1, 0
    while top:
        top -= 1
        node = stack[top]
        if (
            boxes[node, BOX_SLACK] > largest
            and _squared_gap(boxes, node, point) <= (boxes[node, BOX_SLACK] + margin) ** 2
        ):
            first, count = spans[node, 0], spans[node, 1]
            if not count:
                stack[top], stack[top + 1] = first, first + 1
                top += 2
            for face in range(first, first + count):
                if triangles[face, SLACK] > largest:
                    gap = offset(triangles, face, point)
                    if dot(gap, gap) <= (triangles[face, SLACK] + margin) ** 2:
                        largest = triangles[face, SLACK]
    return largest


@njit(cache=True, nogil=True)
def crossings(tree: Tree, point: Vector, ray: Vector, stack: np.ndarray) -> int:
    """How many triangles a ray from the point goes through. It must point into the positive octant."""
    triangles, boxes, _, spans = tree
    crossed, top, stack[0] = 0, 1, 0
    while top:
        top -= 1
        node, enters, leaves = stack[top], 0.0, np.inf
        for side in range(3):
            enters = max(enters, (boxes[node, side] - point[side]) / ray[side])
            leaves = min(leaves, (boxes[node, side + 3] - point[side]) / ray[side])
        if enters > leaves:
            continue
        first, count = spans[node, 0], spans[node, 1]
        if not count:
            stack[top], stack[top + 1] = first, first + 1
            top += 2
        for face in range(first, first + count):
            a = _minus(vector_at(triangles, face, 0), point)
            b = _minus(vector_at(triangles, face, 3), point)
            c = _minus(vector_at(triangles, face, 6), point)
            ahead = dot(cross(a, b), c)
            turns = dot(cross(a, b), ray), dot(cross(b, c), ray), dot(cross(c, a), ray)
            crossed += min(ahead * turns[0], ahead * turns[1], ahead * turns[2]) > 0
    return crossed


@njit(cache=True, nogil=True)
def encloses(tree: Tree, point: Vector, stack: np.ndarray) -> bool:
    """By the vote of three rays, which needs no winding and forgives a gap in the surface."""
    odd = 0
    for ray in RAYS:
        odd += crossings(tree, point, ray, stack) % 2
    return odd > 1


@njit(cache=True, nogil=True)
def enclosed(tree: Tree, points: np.ndarray) -> np.ndarray:
    inside, stack = np.empty(len(points), np.bool_), np.empty(DEPTH, np.int32)
    for row in range(len(points)):
        inside[row] = encloses(tree, vector_at(points, row, 0), stack)
    return inside


@njit(cache=True, nogil=True)
def feet(tree: Tree) -> np.ndarray:
    """Each triangle's nearest spot to the origin."""
    spots = np.empty((len(tree.triangles), 3))
    for face in range(len(spots)):
        x, y, z = offset(tree.triangles, face, (0.0, 0.0, 0.0))
        spots[face, 0], spots[face, 1], spots[face, 2] = -x, -y, -z
    return spots
