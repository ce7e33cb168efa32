"""The vectors of an index's rows, and finding the nearest among them.

A vector is stored as its direction in 16-bit integers, which halves the memory and moves a cosine by about
0.00001. In a large index each row also belongs to a cell, and only the cells near a query are read. Unlike an
index of FAISS or USearch, such columns take a new row without being written again.
"""

from functools import cached_property

import numpy as np

from hert.methods.plus.formulas import unit
from hert.search.shapes import Arrays

SCALE = 2**15 - 1
BLOCK = 1024  # rows that stay in the cache while they are converted and multiplied
SPACES = ("points", "embedding")  # before and after hert_plus's diffusion


def vector_columns(
    points: np.ndarray, embedding: np.ndarray, exact_up_to: int, centres: Arrays | None = None
) -> tuple[Arrays, Arrays]:
    """The centres of each space's cells, unless they are given, and the columns of these rows."""
    found, columns = {}, {"length": np.sqrt(np.einsum("ij,ij->i", embedding, embedding))}
    for space, vectors in zip(SPACES, (points, embedding), strict=True):
        name = f"{space}_centres"
        if centres and name in centres:
            found[name] = centres[name]
        elif len(vectors) > exact_up_to:
            from hert.search.finding.clusters import centres_of

            found[name] = centres_of(vectors)
        else:
            found[name] = np.zeros((1, vectors.shape[1]), np.float32)
        columns[space] = codes = np.empty(vectors.shape, np.int16)
        columns[f"{space}_cell"] = cells = np.empty(len(vectors), np.uint16)
        for start in range(0, len(vectors), BLOCK):
            rows = slice(start, start + BLOCK)
            directions = unit(vectors[rows])
            codes[rows] = np.rint(SCALE * directions)
            cells[rows] = (directions @ found[name].T).argmax(axis=1)
    return found, columns


class Vectors:
    def __init__(self, space: str, fit: Arrays, columns: Arrays) -> None:
        self._codes, self._cells = columns[space], columns[f"{space}_cell"]
        self._centres = fit[f"{space}_centres"]

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        """Unit vectors."""
        return unit(self._codes[rows].astype(np.float32))

    def around(self, vector: np.ndarray, allowed: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """At least `count` allowed rows from the cells around a unit vector, or all, and their cosines."""
        rows = self._candidates(vector, allowed, count)
        cosines, scaled = np.empty(len(rows), np.float32), (vector / SCALE).astype(np.float32)
        for start in range(0, len(rows), BLOCK):
            block = slice(start, start + BLOCK)
            cosines[block] = self._codes.take(rows[block], axis=0).astype(np.float32) @ scaled
        return rows, cosines

    def _candidates(self, vector: np.ndarray, allowed: np.ndarray, count: int) -> np.ndarray:
        available = np.count_nonzero(allowed)
        if available <= count or len(self._centres) == 1:
            return np.flatnonzero(allowed)
        cells = np.argsort(-(self._centres @ vector))
        step = 1 + len(cells) * count // available // 4  # about a quarter of the cells that it will take
        found: list[np.ndarray] = []
        while sum(map(len, found)) < count:
            rows = np.concatenate([self._members[cell] for cell in cells[len(found) * step :][:step]])
            found.append(rows[allowed[rows]])
        return np.sort(np.concatenate(found))

    @cached_property
    def _members(self) -> list[np.ndarray]:
        ends = np.cumsum(np.bincount(self._cells, minlength=len(self._centres)))
        return np.split(np.argsort(self._cells, kind="stable"), ends[:-1])


def best(scores: np.ndarray, k: int) -> np.ndarray:
    """The places of the k highest, without sorting all. Ties keep their order."""
    least = np.partition(scores, -k)[-k] if k < len(scores) else -np.inf
    places = np.flatnonzero(scores >= least)
    return places[np.argsort(-scores[places], kind="stable")[:k]]
