import numpy as np
import pytest

from hert import build_index
from hert.methods.plus.formulas import unit
from hert.search.finding import clusters
from hert.search.finding.vectors import Vectors, best, vector_columns
from tests.search.small import GEAR

COUNT = 6000


def clustered(count, seed):
    centres, random = np.random.default_rng(0).normal(size=(100, 32)), np.random.default_rng(seed)
    rows = centres[random.integers(100, size=count)] + 0.7 * random.normal(size=(count, 32))
    return unit(rows.astype("f4"))


@pytest.fixture(scope="module")
def points():
    return clustered(COUNT, 1)


@pytest.fixture(scope="module")
def vectors(points):
    return Vectors("points", *vector_columns(points, points, exact_up_to=COUNT - 1))


@pytest.mark.parametrize("every", [1, 7, 1500])
def test_the_nearest_cells_hold_what_comparing_all_rows_finds(points, vectors, every):
    allowed, recalls = np.arange(COUNT) % every == 0, []
    for query in clustered(30, 3):
        rows, cosines = vectors.around(query, allowed, 300)
        assert allowed[rows].all() and min(300, allowed.sum()) <= len(rows) < 900
        np.testing.assert_allclose(cosines, points[rows] @ query, atol=1e-4)
        exact = np.flatnonzero(allowed)[best(points[allowed] @ query, 10)]
        recalls.append(np.isin(exact, rows[best(cosines, 10)]).mean())
    assert np.mean(recalls) >= 0.98


def test_likely_neighbours_are_mostly_the_true_ones_on_any_number_of_threads(points, monkeypatch):
    monkeypatch.setattr(clusters, "BLOCK", 1000)
    points = np.vstack([points, points[:1].repeat(20, axis=0)])
    centres = clusters.centres_of(points)
    index, cosines = clusters.likely_neighbours(points, centres, 8, 1)
    assert np.array_equal(index, clusters.likely_neighbours(points, centres, 8, 3)[0])
    assert (index[:, 0] == np.arange(len(points))).all() and (index[:, 1:] != index[:, :1]).all()
    np.testing.assert_allclose(cosines, np.einsum("nd,nkd->nk", points, points[index]), atol=1e-5)
    true = -np.sort(-points[:300] @ points.T)[:, :8]
    assert np.isclose(cosines[:300], true, atol=1e-5).mean() > 0.97


def test_an_index_past_its_exact_size_has_cells(moved, index):
    with build_index(moved / "parts", moved / "index", settings={"exact_up_to": 5}) as large:
        assert len(set(large.store.columns["embedding_cell"])) > 1
        found = [{hit.path for hit in each.search(each.query_of(GEAR), k=2)} for each in (index, large)]
        assert found[0] == found[1]
