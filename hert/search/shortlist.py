"""The likely nearest rows of a large index, from FAISS: an inverted file of 8-bit codes."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import faiss
import numpy as np

from hert.parallel import ordered_map

PROBED_SHARE = 0.1  # of the lists
TRAINING_ROWS_PER_LIST = 64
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
def build_shortlist(points: np.ndarray, threads: int) -> np.ndarray:
    """A FAISS index of these unit vectors, as bytes. It is the same for any number of threads."""
    count = math.isqrt(len(points))
    lists: Any = faiss.index_factory(points.shape[1], f"IVF{count},SQ8", faiss.METRIC_INNER_PRODUCT)
    lists.cp.min_points_per_centroid = 1  # or FAISS warns of too few training rows
    lists.train(np.random.default_rng(0).permutation(points[:: max(1, count // TRAINING_ROWS_PER_LIST)]))

    @_one_thread()
    def encode(start: int) -> np.ndarray:
        return lists.sa_encode(points[start : start + BLOCK])

    for codes in ordered_map(encode, range(0, len(points), BLOCK), threads):
        lists.add_sa_codes(codes)
    return faiss.serialize_index(lists)


class Shortlist:
    def __init__(self, stored: np.ndarray) -> None:
        self._lists: Any = faiss.deserialize_index(stored)

    @_one_thread()
    def rows(self, point: np.ndarray, count: int, allowed: np.ndarray) -> np.ndarray:
        """`count` allowed rows, or all of them. The fewer are allowed, the more lists are probed."""
        bits, available = np.packbits(allowed, bitorder="little"), np.count_nonzero(allowed)
        selector, count = faiss.IDSelectorBitmap(len(bits), faiss.swig_ptr(bits)), min(count, available)
        parameters = faiss.SearchParametersIVF()
        parameters.sel = selector  # FAISS holds no reference to it or to the bits; our variables do
        share = PROBED_SHARE * len(allowed) / max(available, 1)
        rows = np.empty(0, np.int64)
        while len(rows) < count:
            parameters.nprobe = math.ceil(min(share, 1) * self._lists.nlist)
            found = self._lists.search(point[None], count, params=parameters)[1][0]
            rows, share = np.sort(found[found >= 0]), 4 * share
        return rows
