"""Small tasks with known classes."""

import numpy as np

from hert.methods.task import Objects, Task


def make_task(sizes=(12,) * 12, widths=(24, 16), noise=(0.8, 0.8), levels=(3,), seen=4, seed=0):
    """A task and every object's fine class. The first `seen` classes are for training."""
    random = np.random.default_rng(seed)
    fine = np.repeat(np.arange(len(sizes)), sizes)
    features = {
        f"m{m}": (
            random.normal(size=(len(sizes), width))[fine] + spread * random.normal(size=(len(fine), width))
        ).astype(np.float32)
        for m, (width, spread) in enumerate(zip(widths, noise, strict=True))
    }
    coarse = fine[:, None] % np.array(levels, int)
    train = np.flatnonzero(fine < seen)
    return Task(Objects(features, coarse), train, fine[train], tuple(levels)), fine


def without(task, rows):
    """The task less some rows, which must come after the training objects."""
    kept = np.setdiff1d(np.arange(len(task.objects)), rows)
    return Task(task.objects[kept], task.train, task.train_fine, task.coarse_classes)


def cosines(a, b):
    return (a / np.linalg.norm(a, axis=1, keepdims=True)) @ (b / np.linalg.norm(b, axis=1, keepdims=True)).T


def mean_ap(queries, targets, query_fine, target_fine):
    hits = target_fine[np.argsort(-cosines(queries, targets), axis=1)] == query_fine[:, None]
    precisions = hits.cumsum(axis=1) / np.arange(1, len(targets) + 1)
    return np.mean((precisions * hits).sum(axis=1) / hits.sum(axis=1))


def score(embedding, fine):
    """mAP with every fourth object as a query."""
    query = np.arange(len(fine)) % 4 == 0
    return mean_ap(embedding[query], embedding[~query], fine[query], fine[~query])
