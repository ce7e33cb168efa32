"""What the first screen says, for scores that are made to order."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from hert.evaluation.comparison import Comparison
from hert.evaluation.names import METRICS, STANDARD
from hert.evaluation.significance import Runs, compare
from hert.evaluation.standing import standing
from hert.methods.table import METHODS
from hert.report.verdict import headline, verdicts

QUERIES = 40
STEADY = np.zeros((3, 1))  # three seeds that agree
UP_AND_DOWN = np.tile([-0.2, 0.2], QUERIES // 2)


def comparison(features="paper", has_coarse=True, **scores):
    """Each method's scores are anything that broadcasts to splits x seeds x queries."""
    runs = {}
    for name, score in scores.items():
        splits = list((np.zeros((1, 1, QUERIES)) + score)[..., None] * np.ones(len(METRICS)))
        runs[name] = Runs(METHODS[name], splits, [np.zeros((1, 11))], [split.mean(1) for split in splits])
    ids = np.tile(np.arange(QUERIES), len(splits))
    facts = (features, STANDARD, has_coarse, 0, ids.tolist(), ["a"] * len(ids))
    return Comparison(*facts, *compare(runs, ids), split_sizes=[QUERIES] * len(splits))


def said(*comparisons):
    found = verdicts(comparisons)
    first = found[0]
    return headline(found), first.outcome, first.lead, " ".join(first.caveats())


def test_the_test_is_of_the_best_against_each_rival_times_their_number():
    gains = np.random.default_rng(0).normal(0.03, 0.05, QUERIES)
    found = standing(comparison(hert_plus=0.6 + gains, hert_plus_open=0.6, cosine=0.2, coarse_first=0.3))
    theirs = stats.permutation_test((gains,), np.mean, permutation_type="samples", random_state=0).pvalue
    assert found.order == ["hert_plus", "hert_plus_open", "coarse_first", "cosine"]
    assert found.behind["hert_plus_open"].size == pytest.approx(gains.mean())
    assert found.behind["hert_plus_open"].p_value == pytest.approx(3 * theirs, abs=0.004)
    assert found.behind["cosine"].p_is_bound and found.behind["cosine"].p_value == pytest.approx(3 / 10_001)


def test_it_is_the_tables_own_test_before_their_corrections_also_over_splits_and_seeds():
    random = np.random.default_rng(0)
    scores = comparison(hert=random.normal(0.52, 0.1, (3, 4, QUERIES)), cosine=np.full((3, 1, 1), 0.5))
    table_p = scores.results["hert"].p_uncorrected[METRICS.index("paper_map")]
    assert 0.001 < table_p == pytest.approx(standing(scores).behind["cosine"].p_value)


def test_among_equal_methods_a_given_one_is_seldom_called_behind():
    random, names = np.random.default_rng(0), ["cosine", "coarse_first", "hert_plus", "sdml", "cmcl", "c2ae"]
    sample = comparison(**dict.fromkeys(names, 0.5))
    called = 0
    for _ in range(40):
        for name in names:
            per_query = random.normal(0.5, 0.1, (QUERIES, len(METRICS)))
            per_seed = per_query.mean(0, keepdims=True)
            sample.results[name] = replace(sample.results[name], per_query=per_query, per_seed=per_seed)
        called += sum(gap.significant for gap in standing(sample).behind.values())
    assert called / (40 * len(names)) <= 0.05


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        (
            {"hert": 0.7 + STEADY, "hgm2r": 0.6 + STEADY, "cosine": 0.5},
            ("hert is best, and significantly so", "Significant", "0.100 ahead of hgm2r (p < 0.0002)", ""),
        ),
        (
            {"hert": 0.7, "hgm2r": 0.6, "cosine": 0.5},
            ("hert scores highest, but on a single seed", "Significant on one seed", "0.100", "One seed"),
        ),
        (
            {"hert": np.array([[0.55], [0.61], [0.67]]), "hgm2r": 0.6 + STEADY, "cosine": 0.2},
            ("hert scores highest, but not significantly", "Not significant", "0.010", "The lead is within"),
        ),
        (
            {"hert": 0.7 + STEADY, "hgm2r": 0.69 + STEADY, "cosine": 0.68 + UP_AND_DOWN},
            ("hert scores highest, but not", "Not significant", "0.010", "Not clearly ahead of cosine."),
        ),
        (
            {"hert_plus": 0.7, "hert_plus_open": 0.6999, "cosine": 0.5},
            (
                "hert_plus",
                "",
                "under 0.001",
                "Not like for like: of the two, only hert_plus uses coarse labels.",
            ),
        ),
        (
            {"hert_plus": 0.7, "hert_plus_open": 0.7, "cosine": 0.5, "has_coarse": False},
            (
                "hert_plus and hert_plus_open tie for first, significantly ahead of the rest",
                "Significant",
                "0.200 ahead of cosine",
                "Not like for like: of the two, only hert_plus uses the retrieval set.",
            ),
        ),
        (
            {"hert_plus": 1, "hert_plus_open": 1, "cosine": 1, "coarse_first": 1},
            ("hert_plus, hert_plus_open and 2 more tie for first", "Tie", "every method has this score", ""),
        ),
        (
            {"hert": 0.4 + STEADY, "cosine": 0.5},
            ("cosine is best", "Significant", "0.100 ahead of hert", "The best score is a control's"),
        ),
        ({"cosine": 0.5}, ("cosine scores highest", "No rival", "there is no other", "")),
    ],
    ids=["clear", "one seed", "seeds", "third", "labels", "tie", "all tie", "control", "alone"],
)
def test_the_verdict(scores, expected):
    words = said(comparison(**scores))
    assert tuple(text[: len(start)] for text, start in zip(words, expected, strict=True)) == expected


def test_feature_sets_that_agree_and_that_do_not():
    clear = comparison(hert_plus=0.7, cosine=0.5)
    unclear = comparison("foundation", hert_plus=0.76 + UP_AND_DOWN, cosine=0.75)
    assert said(clear, replace(clear, feature_set="own"))[0].startswith(
        "hert_plus is best on every feature set"
    )
    assert said(clear, unclear)[:2] == (
        "hert_plus scores highest on every feature set, but significantly only on “paper” features",
        "Not significant",
    )
    assert (
        said(clear, comparison("own", hert_plus=0.4, cosine=0.5))[0] == "The leader depends on the features"
    )


def test_methods_that_are_given_less_have_a_contest_of_their_own():
    scores = comparison(hert_plus=0.8, hert_plus_open=0.7, hert=0.65 + STEADY, coarse_first=0.6, cosine=0.5)
    assert list(verdicts([scores])[0].fair_contests()) == [
        "Like for like, hert_plus is 0.150 ahead of hert (p < 0.0004, significant).",
        "Without coarse labels, the best is hert_plus_open, at 0.700: 0.200 ahead of cosine (p < 0.0001); "
        "significant.",
        "Without the retrieval set, the best is coarse_first, at 0.600: 0.100 ahead of cosine (p < 0.0001); "
        "significant.",
    ]


def test_another_leader_without_twins_or_under_another_protocol_is_named():
    scores = comparison(hert_plus=0.7, cosine=0.5)
    held_out = replace(comparison(hert_plus=0.4, cosine=0.5), protocol="held_out")
    assert not list(verdicts([scores])[0].other_leaders())
    scores.results["cosine"].without_twins[:] = 0.8
    assert list(verdicts([scores, held_out])[0].other_leaders()) == [
        "Without twins, cosine scores highest instead, at 0.800.",
        "Under the protocol “Held-out queries”, cosine scores highest instead, at 0.500.",
    ]
