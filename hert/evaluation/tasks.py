"""A features file -> what a method may know of it."""

import numpy as np

from hert.methods.task import Objects, Task
from hert.storage.features import FeatureTable

SAFE_EXPONENT = 20  # features within 2^-20 and 2^20 can be squared and summed in float32


def all_objects(table: FeatureTable, coarse: bool = True) -> Objects:
    labels = number_coarse(table.coarse)
    features = {name: _in_safe_range(values) for name, values in table.features.items()}
    return Objects(features, labels if coarse else labels[:, :0])


def make_task(table: FeatureTable, rows: np.ndarray | slice = slice(None), coarse: bool = True) -> Task:
    """The task of fitting on these rows. Fine labels are read for training objects alone."""
    objects = all_objects(table, coarse)
    classes = tuple(int(level.max()) + 1 for level in objects.coarse.T)
    train = table.split[rows] == "train"
    _, train_fine = np.unique(table.fine[rows][train], return_inverse=True)
    return Task(objects[rows], np.flatnonzero(train), train_fine, classes)


def number_coarse(coarse: np.ndarray) -> np.ndarray:
    """Labels such as "a/b" -> N x levels, with -1 where unknown. A class is its whole path so far."""
    labels, which = np.unique(coarse, return_inverse=True)
    paths = [tuple(label.split("/")) if label else () for label in labels]
    numbers = np.full((len(paths), max(map(len, paths))), -1, np.int64)
    for level in range(numbers.shape[1]):
        classes: dict[tuple[str, ...], int] = {}
        for row, path in enumerate(paths):
            if level < len(path):
                numbers[row, level] = classes.setdefault(path[: level + 1], len(classes))
    return numbers[which]


def _in_safe_range(values: np.ndarray) -> np.ndarray:
    """Huge or tiny features are brought to about 1 by a power of two, which changes none of their digits."""
    _, exponent = np.frexp(max(values.max(), -values.min()))
    return values if abs(exponent) <= SAFE_EXPONENT else np.ldexp(values, -exponent)
