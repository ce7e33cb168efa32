"""Good features often have columns that are constant, repeated, dependent, huge or tiny."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from hert.compute import Compute
from hert.evaluation.fitting import fit_once
from hert.evaluation.scoring import score
from hert.methods.settings import HertPlusSettings
from hert.methods.table import METHODS
from hert.methods.task import Run
from hert.storage.features import FeatureTable
from tests.evaluation.small import small_table, tiny

CPU = Compute.choose("cpu")
CHANGES = {
    "zero columns": lambda x: np.hstack([x, np.zeros_like(x)]),
    "constant columns": lambda x: np.hstack([x, np.full_like(x, 7)]),
    "repeated columns": lambda x: np.tile(x, 3),
    "rank two": lambda x: x[:, :2] @ x[:2],
    "a huge column": lambda x: x * np.append(1e30, np.ones(x.shape[1] - 1)),
    "a tiny column": lambda x: x * np.append(1e-30, np.ones(x.shape[1] - 1)),
    "huge": lambda x: x * 1e35,
    "tiny": lambda x: x * 1e-35,
    "constant": np.ones_like,
    "zero": np.zeros_like,
}


def fit(name, table):
    section = METHODS[name].section
    run = Run(0, getattr(tiny(), section) if section else {}, CPU)
    return fit_once(table, name, run, "held_out")[0]


def changed(**changes):
    table = small_table()
    features = {name: CHANGES[change](table.features[name]).astype("f4") for name, change in changes.items()}
    return replace(table, features=features)


@pytest.mark.parametrize("name", METHODS)
@settings(max_examples=8)
@given(st.sampled_from(list(CHANGES)), st.sampled_from(list(CHANGES)[:-2]))
@example("zero", "a huge column")
@example("constant", "tiny")
def test_every_method_gives_embeddings(name, points, views):
    assert np.isfinite(fit(name, changed(points=points, views=views))).all()


@pytest.mark.parametrize("name", METHODS)
def test_huge_and_tiny_features_score_alike(name):
    table = changed(views="repeated columns")
    scaled = [
        replace(table, features={"views": np.ldexp(table.features["views"], e)}) for e in (0, 110, -110)
    ]
    scores = [score(fit(name, each), table).means()["map"] for each in scaled]
    assert scores == pytest.approx([scores[0]] * 3, abs=1e-3)


@pytest.mark.slow
def test_hert_plus_on_many_columns_of_zeros():
    fine = np.arange(400) % 20
    split = np.where(fine < 5, "train", np.where(np.arange(400) < 100, "query", "target"))
    labels = [column.astype(str) for column in (np.arange(400), fine % 3, fine, split)]
    for seed in range(20):
        random = np.random.default_rng(seed)
        values = (random.random((400, 576)) * (random.random(576) > 0.45)).astype("f4")
        embedding, _ = fit_once(
            FeatureTable({"net": values}, *labels), "hert_plus", Run(0, HertPlusSettings(), CPU)
        )
        assert np.isfinite(embedding).all()
