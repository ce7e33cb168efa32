"""Twins: objects of the same shape. A twin is trivial to retrieve, and so raises every method's score."""

from collections.abc import Hashable, Iterable

import numpy as np

from hert.storage.features import FeatureTable

FEWEST_VALUES = 16  # a row of fewer distinct numbers, such as a short code, may be shared by chance


def twin_numbers(table: FeatureTable) -> np.ndarray:
    """A number for each object, which twins share. Without the meshes, twins have identical features.

    One backbone is enough, since a backbone that samples points at random tells even copies apart.
    """
    if table.twin is not None:
        return table.twin
    backbones = table.features.values()
    hashes = [[hash(row.tobytes()) for row in values] for values in backbones]
    candidates = [number_equal(zip(*hashes, strict=True)) if hashes else np.arange(len(table.id))]
    for values, keys in zip(backbones, hashes, strict=True):
        numbers = number_equal(keys)
        for row in np.flatnonzero(numbers != np.arange(len(numbers))):
            if len(np.unique(values[row])) < FEWEST_VALUES:
                numbers[row] = row
        candidates.append(numbers)
    return min(candidates, key=lambda numbers: len(np.unique(numbers)))


def number_equal(keys: Iterable[Hashable]) -> np.ndarray:
    """For each key, the place of the first that equals it."""
    first: dict[Hashable, int] = {}
    return np.array([first.setdefault(key, at) for at, key in enumerate(keys)], np.int64)


def distinct_rows(table: FeatureTable) -> np.ndarray:
    """One row of each group of twins: a training object if it has one, or else a query, or else a target."""
    preferred = np.lexsort((table.id, table.split != "query", table.split != "train"))
    return np.sort(preferred[np.unique(twin_numbers(table)[preferred], return_index=True)[1]])


def count_twins(table: FeatureTable) -> dict[str, int]:
    """How many objects have a twin, by their role and the twin's. Empty if no object has one."""
    _, twin, sizes = np.unique(twin_numbers(table), return_inverse=True, return_counts=True)
    if (sizes == 1).all():
        return {}

    def having(among: np.ndarray) -> np.ndarray:
        return np.bincount(twin, among)[twin] > among  # an object is not its own twin

    train, query, target = (table.split == role for role in ("train", "query", "target"))
    same_class = number_equal(zip(twin, table.fine, strict=True))
    kinds = {
        "queries with a twin among the targets": query & having(target),
        "queries with a twin among the queries": query & having(query),
        "targets with a twin among the targets": target & having(target),
        "queries and targets with a twin among the training objects": ~train & having(train),
        "training objects with a twin among the training objects": train & having(train),
        "objects with a twin in another class": np.bincount(same_class)[same_class] < sizes[twin],
    }
    return {kind: int(rows.sum()) for kind, rows in kinds.items()}
