"""Ordering parts for a query: its copies, known by their signatures, and then the rest by hert_plus."""

from collections.abc import Mapping
from dataclasses import fields
from functools import cached_property

import numpy as np

from hert.compute import Compute, one_thread
from hert.datasets.twins import TWIN_DISTANCE
from hert.methods.plus.model import PlusModel, fit_model
from hert.methods.task import Objects, Task
from hert.search.parts import Query
from hert.search.selection import SHARE_MARGIN
from hert.search.settings import IndexSettings
from hert.search.shapes import Arrays

SHORTLIST = 500  # rows that FAISS proposes beyond those asked for, all of which are then scored exactly
SAME_FILE = TWIN_DISTANCE / 10  # tighter, since a ground plane hides most of a part from its signature


def fit_ranking(
    features: Arrays, signatures: np.ndarray, shares: np.ndarray, settings: IndexSettings, threads: int
) -> Arrays:
    """The arrays of a Ranking. No label enters, since a query comes with none."""
    nothing = np.empty(0, np.int64)
    task = Task(_unlabelled(features), train=nothing, train_fine=nothing, coarse_classes=())
    with one_thread():
        model = fit_model(task, settings.hert_plus, Compute.choose("cpu", threads))
    arrays = {"signatures": signatures, "shares": shares, **vars(model)}
    return with_shortlists(arrays, threads) if len(signatures) > settings.exact_up_to else arrays


def with_shortlists(arrays: Arrays, threads: int) -> Arrays:
    from hert.search.shortlist import build_shortlist

    return arrays | {
        "point_lists": build_shortlist(arrays["points"], threads),
        "embedding_lists": build_shortlist(_unit(arrays["embedding"]), threads),
    }


class Ranking:
    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._model = PlusModel(**{field.name: arrays[field.name] for field in fields(PlusModel)})
        self._lengths = _lengths(self._model.embedding)
        self._signatures, self._shares = arrays["signatures"], arrays["shares"]
        self._signature_lengths = _lengths(self._signatures)
        self._point_lists = self._embedding_lists = None
        if "point_lists" in arrays:
            from hert.search.shortlist import Shortlist

            self._point_lists = Shortlist(arrays["point_lists"])
            self._embedding_lists = Shortlist(arrays["embedding_lists"])

    @cached_property
    def embeddings(self) -> np.ndarray:
        return _unit(self._model.embedding)

    @one_thread()
    def embed(self, features: Arrays) -> np.ndarray:
        model, newcomer = self._model, _unlabelled({name: vector[None] for name, vector in features.items()})
        if self._point_lists:  # only a newcomer's nearest parts shape its embedding
            everything = np.ones(len(model.points), bool)
            model = model.among(self._point_lists.rows(model.place(newcomer)[0], SHORTLIST, everything))
        return _unit(model.embed(newcomer))[0]

    def nearest(self, query: Query, allowed: np.ndarray, k: int) -> list[tuple[int, float, bool]]:
        """The best k allowed rows, each with its score and whether it is a copy.

        A copy at signature distance d <= D scores 1 - d. The same part in other company, as on a print
        plate, scores 1 - D, and any other part (1 - D) times its cosine.
        """
        same, distances = self._within(TWIN_DISTANCE, query.signature, allowed)
        is_copy = np.abs(np.log(self._shares[same] / query.share)) <= SHARE_MARGIN
        if query.whole_signature is not None:  # the index may hold this very file, taken whole
            itself, gaps = self._within(SAME_FILE, query.whole_signature, allowed & (self._shares == 1))
            new = ~np.isin(itself, same)
            same, distances = np.append(same, itself[new]), np.append(distances, gaps[new])
            is_copy = np.append(is_copy, new[new])
        others = allowed.copy()
        others[same] = False
        rows, cosines = self._cosines(self.embed(query.features), others, k)
        rows, is_copy = np.append(same, rows), np.pad(is_copy, (0, len(rows)))
        scores = (1 - TWIN_DISTANCE) * np.append(np.ones(len(same)), cosines.clip(-1, 1))
        scores[is_copy] = 1 - distances[is_copy[: len(same)]]
        return [(int(rows[at]), round(scores[at].item(), 6), bool(is_copy[at])) for at in _best(scores, k)]

    def _within(
        self, reach: float, signature: np.ndarray, allowed: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The allowed rows whose signatures are so near, the nearest first, and their distances."""
        # Two vectors are at least as far apart as their lengths, which rules most rows out unread.
        gaps = np.abs(self._signature_lengths - np.linalg.norm(signature))
        rows = np.flatnonzero(allowed & (gaps <= reach))
        distances = _lengths(self._signatures[rows] - signature).astype(float)
        order = np.argsort(distances, kind="stable")[: np.count_nonzero(distances <= reach)]
        return rows[order], distances[order]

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


def _unlabelled(features: Arrays) -> Objects:
    return Objects(features, np.empty((len(next(iter(features.values()))), 0), np.int64))


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors)).clip(1e-30)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / _lengths(vectors)[:, None]
