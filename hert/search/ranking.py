"""Ordering parts for a query: its copies, known by their signatures, and then the rest by hert_plus."""

from collections.abc import Mapping
from dataclasses import fields
from functools import cached_property

import numpy as np

from hert.compute import Compute
from hert.datasets.twins import TWIN_DISTANCE
from hert.methods.plus.model import PlusModel, fit_model
from hert.methods.task import Objects, Task
from hert.search.encoder import BACKBONE
from hert.search.parts import Query
from hert.search.settings import IndexSettings

SHORTLIST = 500  # rows that FAISS proposes beyond those asked for, all of which are then scored exactly


def fit_ranking(
    features: np.ndarray, signatures: np.ndarray, settings: IndexSettings, threads: int
) -> dict[str, np.ndarray]:
    """The arrays of a Ranking. No label enters, since a query comes with none."""
    nothing = np.empty(0, np.int64)
    task = Task(_unlabelled(features), train=nothing, train_fine=nothing, coarse_classes=())
    model = fit_model(task, settings.hert_plus, Compute.choose("cpu", threads))
    arrays = {"signatures": signatures, **vars(model)}
    return with_shortlists(arrays, threads) if len(features) > settings.exact_up_to else arrays


def with_shortlists(arrays: dict[str, np.ndarray], threads: int) -> dict[str, np.ndarray]:
    from hert.search.shortlist import build_shortlist

    return arrays | {
        "point_lists": build_shortlist(arrays["points"], threads),
        "embedding_lists": build_shortlist(_unit(arrays["embedding"]), threads),
    }


class Ranking:
    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._model = PlusModel(**{field.name: arrays[field.name] for field in fields(PlusModel)})
        self._lengths = _lengths(self._model.embedding)
        self._signatures = arrays["signatures"]
        self._signature_lengths = _lengths(self._signatures)
        self._point_lists = self._embedding_lists = None
        if "point_lists" in arrays:
            from hert.search.shortlist import Shortlist

            self._point_lists = Shortlist(arrays["point_lists"])
            self._embedding_lists = Shortlist(arrays["embedding_lists"])

    @cached_property
    def embeddings(self) -> np.ndarray:
        return _unit(self._model.embedding)

    def embed(self, features: np.ndarray) -> np.ndarray:
        model, newcomer = self._model, _unlabelled(features[None])
        if self._point_lists:  # only a newcomer's nearest parts shape its embedding
            everything = np.ones(len(model.points), bool)
            model = model.among(self._point_lists.rows(model.place(newcomer)[0], SHORTLIST, everything))
        return _unit(model.embed(newcomer))[0]

    def nearest(self, query: Query, allowed: np.ndarray, k: int) -> list[tuple[int, float, bool]]:
        """The best k allowed rows, each with its score and whether it is a copy.

        A copy at signature distance d <= D scores 1 - d, and any other part (1 - D) times its cosine.
        """
        copies, distances = self._copies(query.signature, allowed)
        others = allowed.copy()
        others[copies] = False
        rows, cosines = self._cosines(self.embed(query.features), others, k)
        rows = np.concatenate([copies, rows])
        scores = np.concatenate([1 - distances.astype(float), (1 - TWIN_DISTANCE) * cosines.clip(-1, 1)])
        return [(int(rows[at]), round(scores[at].item(), 6), at < len(copies)) for at in _best(scores, k)]

    def _copies(self, signature: np.ndarray, allowed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # Two vectors are at least as far apart as their lengths, which rules most rows out unread.
        gaps = np.abs(self._signature_lengths - np.linalg.norm(signature))
        rows = np.flatnonzero(allowed & (gaps <= TWIN_DISTANCE))
        distances = _lengths(self._signatures[rows] - signature)
        return rows[distances <= TWIN_DISTANCE], distances[distances <= TWIN_DISTANCE]

    def _cosines(self, vector: np.ndarray, allowed: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        if self._embedding_lists:
            rows = self._embedding_lists.rows(vector, k + SHORTLIST, allowed)
            return rows, self._model.embedding[rows] @ vector / self._lengths[rows]
        return np.flatnonzero(allowed), (self._model.embedding @ vector / self._lengths)[allowed]


def _best(scores: np.ndarray, k: int) -> list[int]:
    """The places of the k highest, without sorting all. Ties keep their order."""
    least = np.partition(scores, -k)[-k] if k < len(scores) else -np.inf
    places = np.flatnonzero(scores >= least)
    return places[np.argsort(-scores[places], kind="stable")[:k]].tolist()


def _unlabelled(features: np.ndarray) -> Objects:
    return Objects({BACKBONE: features}, np.empty((len(features), 0), np.int64))


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors)).clip(1e-30)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / _lengths(vectors)[:, None]
