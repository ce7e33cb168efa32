import numpy as np
import pytest

from hert.search.finding.closeness import HIGHEST, LOWEST, are_close, calibrate, sampled

WIDTHS = {"views": 96, "geometry": 160}


def made(kinds, spread=0.35, seed=1):
    """A part of each of `kinds`. As with real features, all share a large mean."""
    centres, own = np.random.default_rng(0), np.random.default_rng(seed)
    return {
        name: 1.0 + centres.normal(size=(60, width))[kinds] + spread * own.normal(size=(len(kinds), width))
        for name, width in WIDTHS.items()
    }


def repeated(features, times):
    return {name: values.repeat(times, axis=0) for name, values in features.items()}


@pytest.mark.parametrize(
    ("kinds", "times"), [([0], 1), (range(10), 1), ([0] * 200, 1), ([*range(30)] * 3, 1), (range(30), 100)]
)
def test_only_parts_of_the_querys_kind_are_close(kinds, times):
    parts = repeated(made(list(kinds)), times)
    calibration = calibrate({name: values[sampled(len(values))] for name, values in parts.items()})
    queries = made([0, *range(30, 60)], seed=2)
    close = are_close(calibration, queries, parts)
    assert set(np.repeat(kinds, times)[close[:, 0]]) == {0} and not close[:, 1:].any()
    one = {name: queries[name][0] for name in reversed(queries)}
    assert (are_close(calibration, one, parts) == close[:, 0]).all()


def test_the_bar_follows_the_index_and_ignores_duplicates():
    kinds = [*range(40)] * 4
    loose, between, tight = (calibrate(made(kinds, spread))[0] for spread in (2, 0.85, 0.5))
    assert np.float32(LOWEST) == loose < between < tight == np.float32(HIGHEST)
    assert calibrate(repeated(made(kinds, 0.85), 5))[0] == pytest.approx(between, abs=0.005)
