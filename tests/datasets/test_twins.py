import numpy as np
import pytest

from hert.datasets.twins import TWIN_DISTANCE, find_twins


def test_planted_twins_are_found_and_near_misses_are_not():
    random = np.random.default_rng(0)
    signatures = random.normal(size=(500, 160))
    step = np.full(160, TWIN_DISTANCE / 160**0.5)
    signatures[[100, 200, 300]] = signatures[7] + 0.9 * step, signatures[7], signatures[8] + 1.1 * step
    assert find_twins(signatures) == [[7, 100, 200]]


def test_gradually_changing_parts_do_not_chain_into_one_group():
    assert find_twins(0.8 * TWIN_DISTANCE * np.arange(5.0)[:, None]) == [[0, 1], [2, 3]]


def test_rows_without_a_signature_join_no_group():
    assert find_twins(np.array([[np.nan], [1], [np.nan], [1]])) == [[1, 3]]


@pytest.mark.parametrize("count", [0, 1])
def test_too_few_rows_have_no_twins(count):
    assert find_twins(np.zeros((count, 160))) == []


def test_many_copies_of_one_part_are_one_group():
    assert find_twins(np.ones((50_000, 16), np.float32)) == [list(range(50_000))]
