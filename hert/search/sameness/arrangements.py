"""How often a few bodies stand in a file as they do in a subassembly. A body is known by its centre."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.spatial import KDTree

from hert.preprocessing.motion import moved, rigid_motion


def count_arrangements(
    wanted: np.ndarray, centres: np.ndarray, options: Sequence[set[int]], tolerance: float
) -> int:
    """How many rigid copies of the `wanted` points lie among the centres, with no centre in two of them.

    `options` gives, for each wanted point, the numbers of the centres that may stand for it.
    """
    tree, corners, taken = KDTree(centres), _corners(wanted, options), set[int]()

    def footings(chosen: list[int]) -> Iterator[list[int]]:
        """Centres for the remaining corners, at the right distances from each other."""
        if len(chosen) == len(corners):
            yield chosen
            return
        corner = corners[len(chosen)]
        distances = np.linalg.norm(wanted[corners[: len(chosen)]] - wanted[corner], axis=1)
        near = options[corner].intersection(
            tree.query_ball_point(centres[chosen[0]], distances[0] + tolerance)
        )
        free = np.array(sorted(near - taken), int)
        errors = np.abs(np.linalg.norm(centres[free, None] - centres[chosen], axis=2) - distances)
        for centre in free[errors.max(axis=1) <= tolerance]:
            yield from footings([*chosen, centre])

    def matched(footing: list[int]) -> set[int]:
        found: set[int] = set()
        places = moved(wanted, rigid_motion(wanted[corners], centres[footing]))
        for place, allowed in zip(places, options, strict=True):
            if not (near := allowed.intersection(tree.query_ball_point(place, tolerance)) - taken - found):
                return set()
            found.add(min(near, key=lambda centre: np.square(centres[centre] - place).sum()))
        return found

    for first in sorted(options[corners[0]]):
        if first not in taken:
            taken |= next(filter(None, map(matched, footings([first]))), set())
    return len(taken) // len(wanted)


def _corners(points: np.ndarray, options: Sequence[set[int]]) -> list[int]:
    """Three that fix the pose: the rarest, the farthest from it, and the farthest from their line."""
    first = int(np.argmin([len(each) for each in options]))
    offsets = points - points[first]
    second = int(np.square(offsets).sum(axis=1).argmax())
    return [first, second, int(np.square(np.cross(offsets, offsets[second])).sum(axis=1).argmax())]
