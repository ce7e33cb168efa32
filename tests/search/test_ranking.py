import numpy as np
import pytest

from hert import build_index
from hert.datasets.twins import TWIN_DISTANCE
from hert.search.parts import Query
from hert.search.ranking import Ranking, fit_ranking
from hert.search.settings import IndexSettings
from hert.search.shortlist import build_shortlist
from tests.search.small import GEAR

COUNT = 6000


def clustered(count, seed):
    centres, random = np.random.default_rng(0).normal(size=(100, 32)), np.random.default_rng(seed)
    return (centres[random.integers(100, size=count)] + 0.7 * random.normal(size=(count, 32))).astype("f4")


def fitted(features, signatures, **settings):
    return fit_ranking(
        {"foundation": features}, signatures, np.ones(len(features)), IndexSettings(**settings), 1
    )


@pytest.fixture(scope="module")
def arrays():
    signatures = np.random.default_rng(2).normal(size=(COUNT, 8)).astype("f4")
    return fitted(clustered(COUNT, 1), signatures, exact_up_to=COUNT - 1)


@pytest.fixture(scope="module")
def rankings(arrays):
    return Ranking({name: array for name, array in arrays.items() if "lists" not in name}), Ranking(arrays)


def query(features, signature=None):
    return Query(
        "", None, {"foundation": features}, np.zeros(8, "f4") if signature is None else signature, None
    )


@pytest.mark.parametrize("every", [1, 7, 1500])
def test_shortlists_find_what_the_exact_search_finds(rankings, every):
    allowed, recalls = np.arange(COUNT) % every == 0, []
    for features in clustered(30, 3):
        exact, listed = ({row for row, *_ in r.nearest(query(features), allowed, 10)} for r in rankings)
        assert len(listed) == min(10, allowed.sum()) and allowed[list(listed)].all()
        recalls.append(len(exact & listed) / len(exact))
    assert np.mean(recalls) >= 0.97


def test_a_copy_comes_first_however_unlike_its_views_are(rankings, arrays):
    features, everything = clustered(1, 4)[0], np.ones(COUNT, bool)
    farthest = int(np.argmin(rankings[0].embeddings @ rankings[0].embed(query(features).features)))
    for ranking in rankings:
        inside, outside = (
            ranking.nearest(query(features, arrays["signatures"][farthest] + step / 8**0.5), everything, 1)[0]
            for step in (0.9 * TWIN_DISTANCE, 1.1 * TWIN_DISTANCE)
        )
        assert inside == (farthest, pytest.approx(1 - 0.9 * TWIN_DISTANCE, abs=1e-5), True)
        assert outside[0] != farthest and not outside[2]
        assert ranking.nearest(query(features), ~everything, 5) == []


def test_parts_without_a_mesh_are_never_copies():
    unknown = np.full((20, 1), np.nan, "f4")
    ranking = Ranking(fitted(features := clustered(20, 1), unknown))
    for signature in (unknown[0], np.ones(8, "f4")):
        row, _, copy = ranking.nearest(query(features[7], signature), np.ones(20, bool), 3)[0]
        assert (row, copy) == (7, False)


def test_shortlists_are_the_same_on_any_number_of_threads(arrays, monkeypatch):
    monkeypatch.setattr("hert.search.shortlist.BLOCK", 1000)
    assert np.array_equal(build_shortlist(arrays["points"], 3), build_shortlist(arrays["points"], 1))


def test_an_index_past_its_exact_size_stores_and_uses_shortlists(moved, index, monkeypatch):
    with build_index(moved / "parts", moved / "index", settings={"exact_up_to": 5}) as listed:
        found = [[hit.path for hit in each.search(each.query_of(GEAR))] for each in (index, listed)]
        assert found[0] == found[1]
        monkeypatch.setattr("hert.search.shortlist.Shortlist.rows", lambda *_: np.array([3]))
        assert [hit.path for hit in listed.search(listed.query_of(GEAR))] == [listed.paths[3]]
