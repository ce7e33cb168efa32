"""The hert_plus that was fitted to an index, as queries and new parts meet it. It needs no torch."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from hert.methods.plus.formulas import attached, edge_size, membership, placed
from hert.search.finding.closeness import are_close, calibrate, sampled
from hert.search.finding.vectors import Vectors, best
from hert.search.shapes import Arrays
from hert.search.store.reader import Store

FEWEST_COMPARED = 500  # beyond those asked for, however low `exact_up_to` is


class Model:
    def __init__(self, store: Store) -> None:
        self._store, self._settings = store, store.record.spec.settings
        self.ranked = store.alive & store.columns["ranked"]
        self.points = Vectors("points", store.fit, store.columns)
        self.embedding = Vectors("embedding", store.fit, store.columns)

    def compared(self, k: int) -> int:
        """How many rows are scored in order to find the k nearest."""
        return max(self._settings.exact_up_to, k + FEWEST_COMPARED)

    def place(self, features: Arrays) -> np.ndarray:
        """A unit vector among the `points`."""
        metric = (self._store.fit[name] for name in ("mean", "projection", "weights"))
        return placed([features[name][None] for name in sorted(features)], *metric)[0]

    def attach(self, point: np.ndarray) -> np.ndarray:
        """The point's embedding. Like those of the fitted rows, it is a weighted mean."""
        settings = self._settings.hert_plus
        k = 2 * edge_size(settings)
        rows, cosines = self.points.around(point, self.ranked, self.compared(k))
        rows, cosines = rows[nearest := best(cosines, k)], cosines[nearest]
        weights = membership(np.arange(1, len(rows) + 1, dtype=np.float32), cosines, settings)[None]
        neighbours = self.embedding[rows] * self._store.columns["length"][rows, None]
        total = attached(1, weights, np.ones((1, len(rows), 1), np.float32), settings)
        return (attached(point[None], weights, neighbours[None], settings) / total)[0]

    def is_close(self, features: Arrays, row: int) -> bool:
        return bool(are_close(self._closeness, features, self._store.features(row)))

    @cached_property
    def _closeness(self) -> np.ndarray:
        if "closeness" in self._store.fit:
            return self._store.fit["closeness"]
        rows = np.flatnonzero(self.ranked)  # the fit of an earlier release
        return calibrate(stacked([self._store.features(row) for row in rows[sampled(len(rows))]]))


def stacked(features: Sequence[Arrays]) -> Arrays:
    return {backbone: np.stack([each[backbone] for each in features]) for backbone in sorted(features[0])}
