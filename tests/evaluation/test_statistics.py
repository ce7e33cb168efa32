import numpy as np
import pytest
from scipy import stats

from hert.errors import HertError
from hert.evaluation.comparison import compare
from hert.evaluation.names import METRICS
from hert.evaluation.scoring import QueryScores
from hert.evaluation.statistics import bootstrap_interval, paired_p_value


def test_the_interval_agrees_with_scipy():
    scores = np.random.default_rng(0).beta(1, 4, size=(80, 3))
    theirs = stats.bootstrap((scores,), np.mean, method="percentile", random_state=0).confidence_interval
    assert bootstrap_interval(scores) == pytest.approx(np.array(theirs), abs=0.004)


def test_the_paired_test_agrees_with_the_exact_one():
    differences = np.random.default_rng(0).normal([0, 0.4, 0.8, 5], size=(10, 4))
    exact = stats.permutation_test((differences,), np.mean, permutation_type="samples").pvalue
    assert paired_p_value(differences) == pytest.approx(exact, abs=0.025)
    assert paired_p_value(np.zeros((10, 1))) == [1]


def seeds(*levels):
    spread = np.linspace(-0.1, 0.1, 20)[:, None] * np.ones(len(METRICS))
    return [QueryScores(np.arange(20), level + spread, np.zeros((20, 11)), 0) for level in levels]


def test_methods_are_compared_with_the_best_control_of_each_metric():
    best, results = compare({"hert": seeds(0.6, 0.7, 0.8), "cosine": seeds(0.3), "coarse_first": seeds(0.5)})
    assert best == ["cosine" if "anmrr" in metric else "coarse_first" for metric in METRICS]
    hert = results["hert"]
    assert hert.mean == pytest.approx(0.7)
    assert hert.deviation == pytest.approx(0.1)
    assert hert.difference == pytest.approx([0.4 if "anmrr" in metric else 0.2 for metric in METRICS])
    assert hert.interval.mean(0) == pytest.approx(0.7, abs=0.003)
    assert (hert.p_value < 0.001).all()
    assert results["cosine"].deviation is None
    assert results["coarse_first"].p_value[METRICS.index("map")] == 1


def test_there_is_no_table_without_a_control():
    with pytest.raises(HertError, match="no control"):
        compare({"hert": seeds(0.5)})
