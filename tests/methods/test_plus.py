from dataclasses import replace

import h5py
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from hert.compute import Compute
from hert.errors import HertError
from hert.methods.plus import metric, weights
from hert.methods.plus.model import PlusModel, fit_model
from hert.methods.settings import HertPlusSettings
from hert.methods.task import Objects
from tests.methods.synthetic import cosines, make_task, score

CPU = Compute.choose("cpu")


def fit(task, **settings):
    return fit_model(task, HertPlusSettings(**settings), CPU)


def with_coarse(task, coarse):
    return replace(task, objects=Objects(task.objects.features, coarse))


def with_nuisance(task):
    """As pose does, a few directions vary far more within a class than the rest."""
    features = task.objects.features["m0"]
    features[:, :3] += 4 * np.random.default_rng(1).normal(size=(len(features), 3))
    return task


@pytest.mark.parametrize("off", [{"diffusion": 0}, {"coarse_weight": 0}, {"seen_classes": False}])
def test_each_part_pays(off):
    task, fine = make_task((16,) * 30, (32,), (0.9,), seen=12)
    task = with_nuisance(task)
    assert score(fit(task).embedding, fine) > score(fit(task, **off).embedding, fine) + 0.01


def test_self_training_finds_a_nuisance_without_labels():
    task, fine = make_task((16,) * 30, (32,), (0.3,), levels=(), seen=0)
    task = with_nuisance(task)
    learned, plain = (fit(task, diffusion=0, self_training=on).embedding for on in (True, False))
    assert score(learned, fine) > score(plain, fine) + 0.01


def test_a_weak_modality_counts_for_little():
    task, fine = make_task((12,) * 20, (16, 16), (0.8, 5), seen=8)
    model = fit(task)
    assert model.weights[0] > 0.8
    assert score(model.embedding, fine) > score(fit(task, weigh_modalities=False).embedding, fine)


WEAK = {
    "noise": lambda good, random: random.normal(size=(len(good), random.integers(1, 100))),
    "a few of its numbers": lambda good, random: good[:, : random.integers(1, 5)],
    "a noisy copy": lambda good, random: good + random.uniform(2, 6) * random.normal(size=good.shape),
    "clusters of no meaning": lambda good, random: random.normal(size=(5, 8))[
        random.integers(5, size=len(good))
    ],
    "a constant": lambda good, _: np.ones((len(good), 4)),
}


@settings(max_examples=25)
@given(st.lists(st.sampled_from(sorted(WEAK)), min_size=1, max_size=3), st.booleans(), st.integers(0, 1000))
def test_weak_modalities_cost_next_to_nothing(kinds, labelled, seed):
    labels = {"levels": (3,), "seen": 8} if labelled else {"levels": (), "seen": 0}
    task, fine = make_task((10,) * 40, (48,), (1.1,), seed=seed, **labels)
    alone, random, features = (
        score(fit(task).embedding, fine),
        np.random.default_rng(seed),
        task.objects.features,
    )
    features |= {f"weak{m}": WEAK[kind](features["m0"], random).astype("f4") for m, kind in enumerate(kinds)}
    assert score(fit(task).embedding, fine) > alone - 0.005


@pytest.mark.parametrize("levels", [(3,), ()], ids=["coarse labels", "seen classes"])
def test_labels_expose_a_modality_that_is_firmly_clustered_by_something_else(levels):
    task, fine = make_task((10,) * 40, (48,), (1.1,), levels=levels, seen=8)
    alone, random = score(fit(task).embedding, fine), np.random.default_rng(1)
    other = random.normal(size=(40, 48))[random.integers(40, size=400)] + 0.5 * random.normal(size=(400, 48))
    task.objects.features["other"] = other.astype("f4")
    assert score(fit(task).embedding, fine) > alone - 0.005


def test_a_modality_whose_wider_neighbours_are_its_own_agrees_little():
    random = np.random.default_rng(0)
    classes = random.normal(size=(40, 48))[np.arange(400) // 10]
    variants = random.normal(size=(200, 48))[np.arange(400) // 2]  # pairs, which even a poor modality finds
    others = random.normal(size=(40, 48))[random.permutation(400)[::2].repeat(2) // 10]
    modalities = [
        base + variants / 2 + random.normal(size=(400, 48)) / 10 for base in (classes, classes, others)
    ]
    halves = torch.stack([weights._halves(torch.tensor(points)) for points in modalities])
    _, same, different = weights._agreement(halves, 0)
    assert same > weights.FULL_AGREEMENT > 2 * different


def test_good_modalities_share_the_weight_without_labels():
    task, _ = make_task((10,) * 40, (48, 32, 64), (1.1, 1, 1.2), levels=(), seen=0)
    assert fit(task).weights.min() > 0.2


def test_a_backbone_that_knows_only_its_training_objects_is_found_out():
    task, fine = make_task((12,) * 20, (16, 16), (0.6, 5), seen=8)
    task.objects.features["m1"][task.train] = 5 * np.eye(16)[fine[task.train]]
    assert fit(task).weights[0] > 0.8


def test_classes_of_4_and_of_1500_both_gain(monkeypatch):
    monkeypatch.setattr(metric, "SAMPLE", 1000)
    task, fine = make_task((1500, 200, *(4,) * 40), (64,), (1.1,), levels=(), seen=0)
    features, embedding = task.objects.features["m0"], fit(task).embedding
    small = np.flatnonzero(fine >= 2)

    def first_tier(vectors, rows, size):
        found = np.argsort(-cosines(vectors[rows], vectors), axis=1)[:, :size]
        return np.mean(fine[found] == fine[rows, None])

    assert first_tier(embedding, np.arange(50), 1500) > first_tier(features, np.arange(50), 1500)
    assert first_tier(embedding, small, 4) > first_tier(features, small, 4)


def test_wrong_and_missing_coarse_labels_cost_little():
    task, fine = make_task((12,) * 30, (24,), (1.0,))
    right, tenth = task.objects.coarse, (np.arange(len(fine)) % 10 == 3)[:, None]
    wrong, missing = (with_coarse(task, np.where(tenth, other, right)) for other in ((right + 1) % 3, -1))
    unaided = score(fit(task, coarse_weight=0).embedding, fine)
    believed = score(fit(wrong, coarse_doubt=0).embedding, fine)
    assert score(fit(missing).embedding, fine) > unaided
    assert score(fit(wrong).embedding, fine) > max(believed + 0.03, unaided - 0.02)


@pytest.mark.parametrize("levels", [(), (3, 6)])
@pytest.mark.parametrize("count", [1, 2, 3, 10])
def test_a_handful_of_unlabelled_objects_each_find_themselves(count, levels):
    task, _ = make_task((1,) * count, levels=levels, seen=0)
    task = with_coarse(task, np.full_like(task.objects.coarse, -1))
    model = fit(task)
    similarity = cosines(model.embed(task.objects), model.embedding)
    assert np.isfinite(similarity).all()
    assert similarity.argmax(axis=1).tolist() == list(range(count))


def test_identical_objects_and_a_dead_modality_give_finite_embeddings():
    task, _ = make_task()
    task.objects.features["m0"][:] = 1
    task.objects.features["m1"][:] = 0
    embedding = fit(task, coarse_weight=0).embedding
    np.testing.assert_allclose(cosines(embedding, embedding), 1, atol=1e-4)


def test_a_saved_model_reopens_and_embeds_alike(tmp_path):
    task, _ = make_task()
    model = fit(task, neighbourhood=1.5)
    with h5py.File(tmp_path / "model.h5", "w") as file:
        file.update(vars(model))
    with h5py.File(tmp_path / "model.h5") as file:
        reopened = PlusModel(**{name: data[()] for name, data in file.items()})
    query = make_task(seed=1)[0].objects[:1]
    assert np.array_equal(reopened.embed(query), model.embed(query))


def test_other_features_and_no_objects_are_refused():
    task, _ = make_task()
    with pytest.raises(HertError, match="fitted on features of widths"):
        fit(task).embed(make_task(widths=(24, 8))[0].objects)
    with pytest.raises(HertError, match="no objects"):
        fit(replace(task, objects=task.objects[:0]))
