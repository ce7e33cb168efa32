"""What FAISS does when a large index is fitted: cells for its vectors, and each one's likely neighbours."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import faiss
import numpy as np

from hert.parallel import ordered_map
from hert.progress import progress

CELLS_PER_ROOT = 2  # an index of N rows has this many times the square root of N
TRAINING_ROWS_PER_CELL = 32
PROBED_CELLS = 6
BLOCK = 8192


@contextmanager
def _one_thread() -> Iterator[None]:
    """OpenMP keeps this number for each thread, so the host program's other threads are not touched."""
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)


@_one_thread()
def centres_of(vectors: np.ndarray) -> np.ndarray:
    """Unit vectors, by spherical k-means on a sample."""
    count = min(CELLS_PER_ROOT * math.isqrt(len(vectors)), len(vectors))
    sample = vectors[np.random.default_rng(0).permutation(len(vectors))[: count * TRAINING_ROWS_PER_CELL]]
    faiss.normalize_L2(sample)
    means: Any = faiss.Kmeans(vectors.shape[1], count, niter=10, spherical=True, min_points_per_centroid=1)
    means.train(sample)
    return means.centroids


def likely_neighbours(
    points: np.ndarray, centres: np.ndarray, k: int, threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each point and then its k - 1 nearest in the cells around it, with their cosines.

    Where those cells hold too few, the point itself fills the row, with a cosine of 0.
    """
    cells = faiss.IndexFlatIP(points.shape[1])
    cells.add(centres)
    lists: Any = faiss.IndexIVFFlat(cells, points.shape[1], len(centres), faiss.METRIC_INNER_PRODUCT)
    blocks = [slice(start, start + BLOCK) for start in range(0, len(points), BLOCK)]

    @_one_thread()
    def probed(rows: slice) -> tuple[np.ndarray, np.ndarray]:
        return cells.search(points[rows], min(PROBED_CELLS, len(centres)))

    nearness, probes = map(np.concatenate, zip(*ordered_map(probed, blocks, threads), strict=True))
    homes, lists.nprobe = np.ascontiguousarray(probes[:, 0]), probes.shape[1]
    with _one_thread():
        lists.add_core(len(points), faiss.swig_ptr(points), None, faiss.swig_ptr(homes))
    order = np.argsort(homes, kind="stable")  # the points of one cell read the same lists, from the cache

    @_one_thread()
    def search(block: slice) -> tuple[np.ndarray, np.ndarray]:
        own = order[block]
        cosines, found = lists.search_preassigned(points[own], k, probes[own], nearness[own])
        # Among copies a point need not find itself first, or at all.
        others = np.argsort(found == own[:, None], axis=1, kind="stable")[:, :-1]
        found, cosines = (np.take_along_axis(values, others, axis=1) for values in (found, cosines))
        index = np.column_stack([own, np.where(found < 0, own[:, None], found)])
        return index, np.column_stack([np.ones(len(own), np.float32), np.where(found < 0, 0, cosines)])

    found = progress(ordered_map(search, blocks, threads), "nearest neighbours", len(blocks))
    index, cosines = map(np.concatenate, zip(*found, strict=True))
    back = np.argsort(order)
    return index[back], cosines[back]
