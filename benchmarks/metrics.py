"""All ten metrics and the PR curve, beside pytrec_eval and beside a full sort in NumPy."""

import time
import tracemalloc
from collections.abc import Iterator

import numpy as np
import pytrec_eval

from benchmarks.measure import Row, seconds
from hert.evaluation.names import LEAVE_ONE_OUT
from hert.evaluation.scoring import score, score_similarities
from hert.storage.features import FeatureTable

TREC_MEASURES = {"map", "ndcg_cut.100", "recall.100", "P.1", "Rprec", "iprec_at_recall"}
CLASSES, WIDTH = 100, 256


def rows() -> Iterator[Row]:
    yield from _beside_trec(queries=120, targets=452)
    yield from _beside_trec(queries=100, targets=100_000)
    yield _leave_one_out(7_591)  # the unseen objects of SO-MN40


def long_rows() -> Iterator[Row]:
    yield from _beside_trec(queries=1_000, targets=100_000)
    yield _leave_one_out(30_000)


def _objects(queries: int, targets: int) -> tuple[np.ndarray, FeatureTable]:
    """Noisy enough that relevant and other targets interleave, which is the slow case for us."""
    random = np.random.default_rng(1)
    target_class = random.integers(CLASSES, size=targets)
    fine = np.concatenate([random.choice(target_class, queries), target_class])
    embedding = random.standard_normal((CLASSES, WIDTH), np.float32)[fine]
    embedding += 3 * random.standard_normal(embedding.shape, np.float32)
    embedding /= np.linalg.norm(embedding, axis=1, keepdims=True)
    split = np.repeat(["query", "target"], [queries, targets])
    ids = np.arange(len(fine)).astype(str)
    return embedding, FeatureTable({}, ids, np.full(len(fine), ""), fine.astype(str), split)


def _beside_trec(queries: int, targets: int) -> Iterator[Row]:
    embedding, table = _objects(queries, targets)
    query_fine, target_fine = np.split(table.fine, [queries])
    size = f"{queries:,} x {targets:,}"

    def product() -> np.ndarray:
        return embedding[:queries] @ embedding[queries:].T

    similarity = product()
    trec_seconds, trec_map = _trec(similarity, query_fine, target_fine)

    def ours() -> float:
        return score_similarities(similarity.__getitem__, query_fine, target_fine).means()["map"]

    note = f"pytrec_eval, not counting the making of its dicts; map differs by {abs(ours() - trec_map):.0e}"
    yield Row("all metrics from similarities", size, seconds(ours), trec_seconds, note)
    yield Row(
        "all metrics from embeddings",
        f"{size} x {WIDTH}",
        seconds(lambda: score(embedding, table), 2),
        seconds(product, 1) + trec_seconds,
        "a float32 product, then pytrec_eval; ours is in float64",
    )


def _trec(similarity: np.ndarray, query_fine: np.ndarray, target_fine: np.ndarray) -> tuple[float, float]:
    """A query at a time, since the dicts of a whole run would take gigabytes."""
    names = np.arange(len(target_fine)).astype(str)
    listed, spent, precisions = names.tolist(), 0.0, []
    for row, label in zip(similarity, query_fine, strict=True):
        relevant = {"q": dict.fromkeys(names[target_fine == label].tolist(), 1)}
        run = {"q": dict(zip(listed, row.tolist(), strict=True))}
        start = time.perf_counter()
        precisions.append(pytrec_eval.RelevanceEvaluator(relevant, TREC_MEASURES).evaluate(run)["q"]["map"])
        spent += time.perf_counter() - start
    return spent, float(np.mean(precisions))


def _leave_one_out(objects: int) -> Row:
    embedding, table = _objects(0, objects)
    fine = table.fine.astype(int)

    def sorted_in_blocks() -> float:
        total = 0.0
        for block in np.array_split(np.arange(objects), objects // 256):
            order = np.argsort(-embedding[block] @ embedding.T, axis=1)[:, 1:]
            hits = fine[order] == fine[block, None]
            total += ((hits.cumsum(1) / np.arange(1, objects) * hits).sum(1) / hits.sum(1)).sum()
        return total / objects

    ours = seconds(lambda: score(embedding, table, LEAVE_ONE_OUT), 1)
    tracemalloc.start()
    score(embedding, table, LEAVE_ONE_OUT)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    note = f"map alone by NumPy's argsort; our peak is {peak / 1e6:.0f} MB"
    return Row(
        "all metrics, leave one out", f"{objects:,} x {WIDTH}", ours, seconds(sorted_in_blocks, 1), note
    )
