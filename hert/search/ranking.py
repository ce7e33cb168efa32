"""Ordering parts for a query: its copies by signature, then the rest by hert_plus."""

from collections.abc import Mapping

import numpy as np

from hert.datasets.twins import TWIN_DISTANCE
from hert.search.parts import Query
from hert.search.settings import IndexSettings


def fit_ranking(features, signatures, settings, threads):
    return {
        "signatures": signatures,
        "embeddings": features / np.linalg.norm(features, axis=1, keepdims=True),
    }


class Ranking:
    def __init__(self, arrays: Mapping[str, np.ndarray], settings: IndexSettings) -> None:
        self.embeddings = arrays["embeddings"]
        self._signatures = arrays["signatures"]
        self._lengths = np.linalg.norm(self._signatures, axis=1)

    def embed(self, features):
        return features / np.linalg.norm(features)

    def nearest(self, query: Query, allowed: np.ndarray, k: int) -> list[tuple[int, float, bool]]:
        near = np.flatnonzero(
            allowed & (abs(self._lengths - np.linalg.norm(query.signature)) <= TWIN_DISTANCE)
        )
        d = np.linalg.norm(self._signatures[near] - query.signature, axis=1)
        scores = (self.embeddings @ self.embed(query.features)) * (1 - TWIN_DISTANCE)
        copies = near[d <= TWIN_DISTANCE]
        scores[copies] = 1 - d[d <= TWIN_DISTANCE]
        rows = np.flatnonzero(allowed)
        rows = rows[np.argsort(-scores[rows], kind="stable")[:k]]
        return [(int(r), round(float(scores[r]), 6), bool(r in copies)) for r in rows]
