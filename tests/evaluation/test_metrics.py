import tracemalloc
from dataclasses import replace
from itertools import permutations
from math import log2

import numpy as np
import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st

from hert.errors import HertError
from hert.evaluation.authors import import_features
from hert.evaluation.names import METRICS
from hert.evaluation.scoring import score, score_similarities
from hert.evaluation.similarity import Targets
from hert.storage.features import FeatureTable
from tests.evaluation.small import small_table


@st.composite
def rankings(draw):
    """Similarities without ties, and labels of which the first query's has a target."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    queries, targets, classes = draw(st.integers(1, 6)), draw(st.integers(1, 400)), draw(st.integers(1, 12))
    query_labels, target_labels = (
        random.integers(classes, size=queries),
        random.integers(classes, size=targets),
    )
    query_labels[0] = target_labels[0]
    return (
        random.permuted(np.tile(np.linspace(-1, 1, targets), (queries, 1)), axis=1),
        query_labels,
        target_labels,
    )


def plain_metrics(hits, most):
    """One ranked list of booleans, by the definitions."""
    ranks = [rank for rank, hit in enumerate(hits, 1) if hit]
    g, k = len(ranks), min(4 * len(ranks), 2 * most)
    precisions = [found / rank for found, rank in enumerate(ranks, 1)]
    dcg = sum(1 / log2(rank + 1) for rank in ranks if rank <= 100)
    average_rank = sum(rank if rank <= k else 1.25 * k for rank in ranks) / g
    paper_rank = sum(rank if hit else k + 1 for rank, hit in enumerate(hits[:g], 1)) / g
    metrics = {
        "map": sum(precisions) / g,
        "ndcg": dcg / sum(1 / log2(rank + 2) for rank in range(min(g, 100))),
        "recall": sum(hits[:100]) / g,
        "anmrr": (average_rank - 0.5 * (1 + g)) / (1.25 * k - 0.5 * (1 + g)),
        "nn": float(hits[0]),
        "first_tier": sum(hits[:g]) / g,
        "second_tier": sum(hits[: 2 * g]) / g,
        "paper_map": sum(max(precisions[at:]) for at in range(g)) / g,
        "paper_ndcg": dcg / sum(1 / log2(rank + 2) for rank in range(100)),
        "paper_anmrr": (paper_rank - (g + 1) / 2) / (k - g / 2 + 1 / 2),
    }
    curve = [
        max(p for found, p in enumerate(precisions, 1) if 10 * found >= tenth * g) for tenth in range(11)
    ]
    return [metrics[name] for name in METRICS], curve


@given(rankings())
def test_map_ndcg_and_recall_agree_with_trec_eval(case):
    similarity, query_labels, target_labels = case
    names = list(map(str, range(len(target_labels))))
    relevant = {
        str(query): {names[target]: 1 for target in np.flatnonzero(target_labels == label)}
        for query, label in enumerate(query_labels)
        if label in target_labels
    }
    run = {str(query): dict(zip(names, row.tolist(), strict=True)) for query, row in enumerate(similarity)}
    theirs = pytrec_eval.RelevanceEvaluator(relevant, {"map", "ndcg_cut.100", "recall.100"}).evaluate(run)

    ours = score_similarities(similarity.__getitem__, query_labels, target_labels)
    assert set(map(str, ours.queries)) == set(theirs)
    for query, row in zip(ours.queries, ours.metrics, strict=True):
        for name, their_name in {"map": "map", "ndcg": "ndcg_cut_100", "recall": "recall_100"}.items():
            assert row[METRICS.index(name)] == pytest.approx(theirs[str(query)][their_name])


@given(rankings())
def test_every_metric_equals_its_definition(case):
    similarity, query_labels, target_labels = case
    ours = score_similarities(similarity.__getitem__, query_labels, target_labels)
    most = max((target_labels == label).sum() for label in query_labels)
    for at, query in enumerate(ours.queries):
        hits = target_labels[np.argsort(-similarity[query], kind="stable")] == query_labels[query]
        metrics, curve = plain_metrics(hits.tolist(), most)
        assert ours.metrics[at] == pytest.approx(metrics)
        assert ours.curve[at] == pytest.approx(curve)


@given(st.lists(st.tuples(st.integers(0, 2), st.booleans()), min_size=0, max_size=5), st.integers(0, 2))
def test_ties_score_their_mean_over_every_order(others, level):
    similarity, hits = map(np.array, zip((level, True), *others, strict=True))
    orders = [sorted(order, key=lambda at: -similarity[at]) for order in permutations(range(len(hits)))]
    metrics, curves = zip(*(plain_metrics(hits[order].tolist(), hits.sum()) for order in orders), strict=True)
    ours = score_similarities(similarity[None].astype(float).__getitem__, np.array([True]), hits)
    sampled = np.array(METRICS) == "paper_map"
    assert ours.metrics[0, ~sampled] == pytest.approx(np.mean(metrics, axis=0)[~sampled])
    assert ours.metrics[0, sampled] == pytest.approx(np.mean(metrics, axis=0)[sampled], abs=0.01)
    assert ours.curve[0] == pytest.approx(np.mean(curves, axis=0), abs=0.05)


def test_ties_across_the_cut_off_score_their_mean_too():
    random = np.random.default_rng(0)
    similarity, hits = random.integers(3, size=250).astype(float), random.random(250) < 0.1
    orders = (np.lexsort((random.random(250), -similarity)) for _ in range(2000))
    mean = np.mean([plain_metrics(hits[order].tolist(), hits.sum())[0] for order in orders], axis=0)
    ours = score_similarities(similarity[None].__getitem__, np.array([True]), hits)
    assert ours.metrics[0] == pytest.approx(mean, abs=0.015)


def test_codes_whose_cosines_differ_only_by_rounding_score_alike_in_any_order():
    random = np.random.default_rng(0)
    codes, fine = random.choice([-1, 1], (300, 47)), random.integers(5, size=300)
    order = random.permutation(300)
    first, second = (score(codes[at], unseen_table(fine[at]), "leave_one_out") for at in (slice(None), order))
    assert second.metrics == pytest.approx(first.metrics[order], abs=1e-12)


def unseen_table(fine):
    return FeatureTable(
        {}, *(np.asarray(c, str) for c in (range(len(fine)), fine, fine, ["target"] * len(fine)))
    )


def test_leave_one_out_never_finds_the_query_itself_but_finds_its_copies():
    random = np.random.default_rng(0)
    distinct, which = random.normal(size=(200, 5)), random.integers(200, size=300)
    which[-1] = 200
    distinct = np.vstack([distinct, random.normal(size=5)])
    fine = np.append(random.integers(7, size=200), 7)[which]  # the last object is alone in its class
    ours = score(distinct[which], unseen_table(fine), "leave_one_out")
    assert (ours.queries.tolist(), ours.left_out) == (list(range(299)), 1)
    unit = distinct / np.linalg.norm(distinct, axis=1, keepdims=True)
    for query in ours.queries:
        order = np.argsort(-(unit @ unit[which[query]])[which], kind="stable")
        hits = fine[order[order != query]] == fine[query]
        assert ours.metrics[query] == pytest.approx(
            plain_metrics(hits.tolist(), np.bincount(fine).max() - 1)[0]
        )


def test_leave_one_out_holds_nothing_n_by_n():
    random = np.random.default_rng(0)
    embedding, table = random.normal(size=(6000, 4)), unseen_table(random.integers(300, size=6000))
    score(embedding[:900], unseen_table(table.fine[:900]), "leave_one_out")  # loads the compiled code
    tracemalloc.start()
    score(embedding, table, "leave_one_out")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6000**2


def test_equal_targets_tie_exactly():
    random = np.random.default_rng(0)
    similarity = Targets(np.tile(random.normal(size=333), (1003, 1))).cosine(random.normal(size=(37, 333)))
    assert (similarity == similarity[:, :1]).all()


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_scale_of_embeddings_changes_nothing(scale):
    table = small_table()
    embedding = table.features["views"].astype(float)
    assert score(embedding * scale, table).means() == score(embedding, table).means()


def test_a_target_of_a_seen_class_is_never_a_query():
    table = small_table()
    table.split[np.flatnonzero(table.fine == "a")[:2]] = "target"
    assert "a" not in table.fine[score(table.features["views"], table, "leave_one_out").queries]


def test_unlabelled_objects_are_relevant_to_nothing():
    table = small_table()
    unlabelled = replace(table, fine=np.where(table.fine == "h", "", table.fine))
    scores, full = score(table.features["views"], unlabelled), score(table.features["views"], table)
    assert scores.left_out == 2
    np.testing.assert_array_equal(scores.metrics, full.metrics[table.fine[full.queries] != "h"])


def test_what_has_no_right_score_is_an_error():
    with pytest.raises(HertError, match="no query has a target"):
        score_similarities(np.ones((1, 2)).__getitem__, np.array(["a"]), np.array(["b", "c"]))
    with pytest.raises(HertError, match="NaN"):
        score_similarities(np.array([[1, np.nan]]).__getitem__, np.array(["a"]), np.array(["a", "c"]))


def test_reference_values_on_the_authors_esb_features(shared_data):
    table = import_features(sorted((shared_data / "esb").glob("*.npy")))
    names = ("map", "ndcg", "recall", "nn", "paper_map", "paper_ndcg", "paper_anmrr")
    reference = {
        "mv12_resnet18": (0.49200, 0.678, 0.76905, 0.84167, 0.50251, 0.21801, 0.53130),
        "pt1024_pointnet": (0.31630, 0.48728, 0.55316, 0.71667, 0.32763, 0.15532, 0.68873),
    }
    for backbone, values in reference.items():
        means = score(table.features[backbone], table).means()
        ties = 2e-3 if backbone == "mv12_resnet18" else 1e-4  # the reference takes them in the file's order
        assert [means[name] for name in names] == pytest.approx(values, abs=ties)

    theirs = np.array(
        [0.8871, 0.8268, 0.7181, 0.6272, 0.5643, 0.4887, 0.4284, 0.3508, 0.2707, 0.2186, 0.1792]
    )
    excess = score(table.features["mv12_resnet18"], table).curve.mean(0) - theirs
    rounded = [3, 6, 7]  # where the authors' recall levels lie just above the tenth
    assert np.delete(excess, rounded) == pytest.approx(0, abs=2e-3)
    assert excess[rounded] == pytest.approx(0.003, abs=0.003)
