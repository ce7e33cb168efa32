"""Groups of identical and near-identical shapes, from their signatures."""

import numpy as np
from scipy.spatial import KDTree

TWIN_DISTANCE = 0.003  # more than redrawing circles with 32 sides makes, less than one more bolt hole
_TREE_DIMENSIONS = 10  # a k-d tree prunes well in few dimensions only


def find_twins(signatures: np.ndarray, distance: float = TWIN_DISTANCE) -> list[list[int]]:
    """Groups of two or more rows, each within `distance` of its group's first. Rows with NaN join none.

    Measuring from the first row keeps a family of gradually changing parts from chaining into one group,
    and 10,000 copies of one bolt cost one look-up. A projection never lengthens a distance, so the tree
    over the leading principal components misses no pair.
    """
    rows = np.flatnonzero(np.isfinite(signatures).all(axis=-1))
    if len(rows) < 2:
        return []
    points = signatures[rows] - signatures[rows].mean(axis=0)
    projected = points @ np.linalg.eigh(points.T @ points)[1][:, -_TREE_DIMENSIONS:]
    tree = KDTree(projected)
    free = np.ones(len(rows), bool)
    groups = []
    for first in range(len(rows)):
        if not free[first]:
            continue
        near = np.array(tree.query_ball_point(projected[first], distance, return_sorted=True))
        near = near[free[near]]
        group = near[np.linalg.norm(points[near] - points[first], axis=1) <= distance]
        free[group] = False
        if len(group) > 1:
            groups.append(rows[group].tolist())
    return groups
