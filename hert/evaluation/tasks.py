"""A features file -> what a method may know of it."""

import numpy as np

from hert.methods.task import Objects, Task
from hert.storage.features import FeatureTable


def all_objects(table: FeatureTable) -> Objects:
    return Objects(table.features, number_coarse(table.coarse))


def make_task(table: FeatureTable, hold_out_queries: bool = False) -> Task:
    """Fine labels are read for training objects alone."""
    objects = all_objects(table)
    classes = tuple(int(level.max()) + 1 for level in objects.coarse.T)
    split = table.split
    if hold_out_queries:
        objects, split = objects[split != "query"], split[split != "query"]
    _, train_fine = np.unique(table.fine[table.split == "train"], return_inverse=True)
    return Task(objects, np.flatnonzero(split == "train"), train_fine, classes)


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
