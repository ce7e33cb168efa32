"""Cosine similarity that ranks rightly: in float64, with equal targets tied exactly."""

import numpy as np

from hert.errors import HertError
from hert.evaluation.twins import number_equal

# Adding this and taking it away rounds to 1e-12, so that cosines which differ only by rounding error tie.
ROUNDER = 1.5 * 2**12


def check_embedding(embedding: np.ndarray, ids: np.ndarray, source: str) -> None:
    """Refuse rows that have no cosine. They would still be ranked somewhere, and give a plausible score."""
    if embedding.ndim != 2 or len(embedding) != len(ids) or embedding.dtype.kind not in "fiub":
        raise HertError(
            f"{source} must be {len(ids)} x d numbers, a row for each object, "
            f"but has shape {embedding.shape} and type {embedding.dtype}"
        )
    faults = {"NaN or infinite": ~np.isfinite(embedding).all(1), "all zero": ~embedding.any(1)}
    for fault, rows in faults.items():
        if rows.any():
            raise HertError(
                f"{source} is {fault} for {rows.sum()} of {len(ids)} objects, first '{ids[rows][0]}'"
            )


def unit_rows(embedding: np.ndarray) -> np.ndarray:
    rows = np.array(embedding, np.float64, order="C")
    rows /= np.maximum(rows.max(1), -rows.min(1))[
        :, None
    ]  # first, so that squaring cannot overflow or give 0
    rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
    return rows


class Targets:
    """The embeddings that queries are compared with."""

    def __init__(self, embedding: np.ndarray) -> None:
        self._rows = unit_rows(embedding)
        # A matrix product may round equal columns differently, so each copy is given its original's value.
        original = number_equal(hash(row.tobytes()) for row in self._rows)
        self._copies = np.flatnonzero(original != np.arange(len(original)))
        self._originals = original[self._copies]

    def cosine(self, queries: np.ndarray) -> np.ndarray:
        similarity = unit_rows(queries) @ self._rows.T
        similarity[:, self._copies] = similarity[:, self._originals]
        similarity += ROUNDER
        similarity -= ROUNDER
        return similarity
