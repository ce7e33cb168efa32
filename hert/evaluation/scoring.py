"""Embeddings and fine labels -> each query's scores. No other code reads the labels of unseen objects."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hert.errors import HertError
from hert.evaluation.cautions import closed_classes
from hert.evaluation.metrics import query_metrics
from hert.evaluation.names import LEAVE_ONE_OUT, METRICS, RECALL_LEVELS, STANDARD
from hert.evaluation.ranking import relevant_ranks
from hert.evaluation.similarity import Targets
from hert.evaluation.twins import distinct_rows
from hert.storage.features import FeatureTable

SIMILARITIES_AT_ONCE = 2**24
QUERIES_AT_ONCE = 256


class NothingToScore(HertError):
    def __str__(self) -> str:
        return "no query has a target of its own fine class, so there is nothing to score"


@dataclass(frozen=True)
class QueryScores:
    """A row for each query that has a relevant target. The others have no right score, and are left out."""

    queries: np.ndarray  # which ones, ascending
    metrics: np.ndarray  # queries x METRICS
    curve: np.ndarray  # queries x RECALL_LEVELS
    left_out: int

    def means(self) -> dict[str, float]:
        return dict(zip(METRICS, self.metrics.mean(0).tolist(), strict=True))


def score(embedding: np.ndarray, table: FeatureTable, protocol: str = STANDARD) -> QueryScores:
    """Score embeddings whose rows are the table's. The result's `queries` are rows of the table."""
    among_themselves = protocol == LEAVE_ONE_OUT
    if among_themselves:
        queries = targets = np.flatnonzero(table.split != "train")
    else:
        queries, targets = np.flatnonzero(table.split == "query"), np.flatnonzero(table.split == "target")
    if not len(targets):
        raise NothingToScore
    asked = table.fine[queries]
    if among_themselves and not closed_classes(table):  # a target of a seen class is only a distractor
        asked = np.where(np.isin(asked, table.fine[table.split == "train"]), "", asked)
    compared = Targets(embedding[targets])
    scores = score_similarities(
        lambda block: compared.cosine(embedding[queries[block]]),
        asked,
        table.fine[targets],
        among_themselves,
    )
    return QueryScores(queries[scores.queries], scores.metrics, scores.curve, scores.left_out)


def score_without_twins(embedding: np.ndarray, table: FeatureTable, protocol: str = STANDARD) -> np.ndarray:
    """Each metric's mean with one object left of every group of twins; NaN if that leaves nothing to find."""
    rows = distinct_rows(table)
    try:
        return score(embedding[rows], table.labels()[rows], protocol).metrics.mean(0)
    except NothingToScore:
        return np.full(len(METRICS), np.nan)


def score_similarities(
    similarities: Callable[[np.ndarray], np.ndarray],
    query_labels: np.ndarray,
    target_labels: np.ndarray,
    among_themselves: bool = False,
) -> QueryScores:
    """Score any ranking. `similarities(block)` is a new array of those queries against all targets.

    An empty label is relevant to nothing. With `among_themselves`, query i is target i and cannot find it.
    """
    names, codes = np.unique(np.concatenate([query_labels, target_labels]), return_inverse=True)
    query_class, target_class = np.split(codes, [len(query_labels)])
    sizes = np.bincount(target_class, minlength=len(names))
    members = np.split(np.argsort(target_class, kind="stable"), sizes.cumsum())
    relevant = np.where(names.astype(str) == "", 0, sizes - among_themselves)[query_class]
    scored = np.flatnonzero(relevant > 0)
    if not len(scored):
        raise NothingToScore

    metrics, curve = np.empty((len(relevant), len(METRICS))), np.empty((len(relevant), len(RECALL_LEVELS)))
    most_relevant = int(relevant.max())
    by_class = scored[np.argsort(query_class[scored], kind="stable")]
    step = int(np.clip(SIMILARITIES_AT_ONCE // len(target_class), 1, QUERIES_AT_ONCE))
    for block in np.split(by_class, range(step, len(by_class), step)):
        similarity = similarities(block)
        if not np.isfinite(similarity).all():
            raise HertError("a similarity is NaN or infinite, so the targets have no order")
        if among_themselves:
            similarity[np.arange(len(block)), block] = -np.inf
        classes, starts = np.unique(query_class[block], return_index=True)
        for label, start, stop in zip(classes, starts, [*starts[1:], len(block)], strict=True):
            ranks = relevant_ranks(similarity[start:stop], members[label])
            metrics[block[start:stop]], curve[block[start:stop]] = query_metrics(ranks, most_relevant)
    return QueryScores(scored, metrics[scored], curve[scored], len(relevant) - len(scored))
