import numpy as np
import pytest
from scipy import stats

from hert.errors import HertError
from hert.evaluation.names import METRICS
from hert.evaluation.significance import Runs, compare
from hert.evaluation.statistics import bootstrap_interval, holm, paired_p_value, run_noise
from hert.methods.table import METHODS


def test_the_interval_agrees_with_scipy():
    scores = np.random.default_rng(0).beta(1, 4, size=(80, 3))
    theirs = stats.bootstrap((scores,), np.mean, method="percentile", random_state=0).confidence_interval
    assert bootstrap_interval(scores) == pytest.approx(np.array(theirs), abs=0.004)


def test_the_paired_test_agrees_with_the_exact_one():
    differences = np.random.default_rng(0).normal([0, 0.4, 0.8, 5], size=(10, 4))
    exact = stats.permutation_test((differences,), np.mean, permutation_type="samples").pvalue
    assert paired_p_value(differences) == pytest.approx(exact, abs=0.025)
    assert paired_p_value(np.zeros((10, 1))) == [1]


def test_holms_correction():
    assert holm(np.array([0.04, 0.01, 0.03, 0.9])) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_seeds_alone_give_students_test():
    means = np.random.default_rng(0).normal(0.01, 0.02, size=(5, 1))
    noise = run_noise(means, np.zeros((1, 1)), 10_000)
    assert np.mean(np.abs(noise) >= means.mean()) == pytest.approx(
        stats.ttest_1samp(means, 0).pvalue, abs=0.02
    )


def compared(baseline=None, **levels):
    """Each method's level by seed, or by split and seed, over 40 queries that differ in how hard they are."""
    hardness = np.linspace(-0.1, 0.1, 40)[:, None] * np.ones(len(METRICS))
    runs = {}
    for name, level in levels.items():
        splits = [seeds[:, None, None] + hardness for seeds in np.atleast_2d(level)]
        runs[name] = Runs(METHODS[name], splits, [np.zeros((1, 11))], [split.mean(1) for split in splits])
    return compare(runs, np.tile(np.arange(40), len(splits)), baseline)


def test_methods_are_compared_with_the_best_control_of_each_metric():
    best, results = compared(hert=[0.699, 0.7, 0.701] * 3, cosine=0.3, coarse_first=0.5)
    hert = results["hert"]
    assert best == hert.against == ["cosine" if "anmrr" in metric else "coarse_first" for metric in METRICS]
    assert hert.mean == pytest.approx(0.7)
    assert hert.deviation == pytest.approx(0.001 * 0.75**0.5)
    assert hert.difference == pytest.approx([0.4 if "anmrr" in metric else 0.2 for metric in METRICS])
    assert hert.interval.mean(0) == pytest.approx(0.7, abs=0.003)
    assert hert.p_is_bound.all() and hert.p_value == pytest.approx(2 * hert.p_uncorrected)
    assert results["cosine"].deviation is None
    assert results["coarse_first"].p_value[METRICS.index("map")] == 1


def test_a_named_baseline_and_ablations_against_hert():
    _, results = compared("sdml", hert=0.7, hert_mlp=0.6, hert_gcn=0.65, sdml=0.4, cosine=0.5)
    assert {name: result.against[0] for name, result in results.items()} == {
        **dict.fromkeys(["hert", "sdml", "cosine"], "sdml"),
        **dict.fromkeys(["hert_mlp", "hert_gcn"], "hert"),
    }
    assert results["hert_mlp"].difference == pytest.approx(-0.1)
    assert results["hert_mlp"].p_value == pytest.approx(2 * results["hert_mlp"].p_uncorrected)


@pytest.mark.parametrize("levels", [[0.45, 0.52, 0.59], [[0.45], [0.52], [0.59]]], ids=["seeds", "splits"])
def test_a_gain_that_comes_and_goes_between_runs_is_not_significant(levels):
    control = np.full((len(np.atleast_2d(levels)), 1), 0.5)
    steady, shaky = (compared(hert=each, cosine=control)[1]["hert"] for each in (control + 0.02, levels))
    assert shaky.mean == pytest.approx(steady.mean)
    assert (steady.p_value < 0.01).all() and (shaky.p_value > 0.3).all()
    assert (np.ptp(shaky.interval, axis=0) > 5 * np.ptp(steady.interval, axis=0)).all()


def test_repeating_one_split_does_not_narrow_the_interval():
    once, thrice = (compared(cosine=[[0.5]] * splits)[1]["cosine"].interval for splits in (1, 3))
    assert thrice == pytest.approx(once)


def test_there_is_no_table_without_a_control():
    with pytest.raises(HertError, match="no control"):
        compared(hert=0.5)
