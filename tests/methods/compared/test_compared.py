"""What every compared method promises."""

from dataclasses import fields, replace

import numpy as np
import pytest
import torch

from hert.compute import Compute
from hert.errors import HertError
from hert.evaluation.authors import import_features
from hert.evaluation.fitting import fit_once
from hert.evaluation.scoring import score
from hert.methods.settings import MethodSettings
from hert.methods.table import describe, load
from hert.methods.task import Objects, Run, Task
from tests.backbones.tiny import DEVICES

INDUCTIVE = ["sdml", "cmcl", "mmsae", "trangcn", "c2ae"]
NAMES = [*INDUCTIVE, "hgm2r", "hgm2r_open"]
SMALL = {"hidden": 32, "code": 16, "width": 16, "coarse_code": 8, "k": 4, "batch": 16, "anchors": 4}
SHORT = {"epochs": 8, "autoencoder_epochs": 8, "coarse_epochs": 8}
FINE = np.arange(64) % 8


def clusters(widths=(12, 20), levels=2):
    """Eight classes, of which 24 objects of the first six are for training."""
    random = np.random.default_rng(0)
    features = {
        f"m{width}": (random.normal(size=(8, width))[FINE] + 0.15 * random.normal(size=(64, width))).astype(
            "f4"
        )
        for width in widths
    }
    train = np.flatnonzero(FINE < 6)[:24]
    coarse = np.stack([FINE % 2, FINE % 4], axis=1)[:, :levels]
    return Task(Objects(features, coarse), train, FINE[train], (2, 4)[:levels])


def fit(name, task, seed=0, device="cpu", threads=1, shared=None, **changes):
    defaults = getattr(MethodSettings(), describe(name).section)
    known = {field.name for field in fields(defaults)}
    settings = replace(defaults, **{k: v for k, v in (SMALL | SHORT | changes).items() if k in known})
    method, info = load(name)
    if not info.uses_coarse:
        task = replace(
            task, objects=replace(task.objects, coarse=task.objects.coarse[:, :0]), coarse_classes=()
        )
    return method(
        task, Run(seed, settings, Compute.choose(device, threads), {} if shared is None else shared)
    )


def nearest_classes(queries, targets):
    return FINE[(queries @ (targets / np.linalg.norm(targets, axis=1, keepdims=True)).T).argsort(1)[:, -4:]]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", NAMES)
def test_every_loss_falls_and_clusters_stay_together(name, device):
    task = clusters()
    fitted = fit(name, task, device=device, epochs=20)
    assert all(history[-1] < history[0] for history in fitted.losses.values())
    assert ("coarse branch" in fitted.losses) == (name != "hgm2r_open")
    for embedding in (fitted.embedding, fitted.embed(task.objects)):
        assert (nearest_classes(embedding, fitted.embedding) == FINE[:, None]).mean() > 0.9


@pytest.mark.parametrize("name", NAMES)
def test_the_seed_alone_decides_the_result(name):
    state = torch.get_rng_state()
    first, again, other = (
        fit(name, clusters(), seed, threads=n).embedding for seed, n in [(1, 1), (1, 2), (2, 1)]
    )
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)
    assert torch.get_rng_state().equal(state)


@pytest.mark.parametrize("name", NAMES)
def test_a_new_object_is_embedded_as_if_alone(name):
    task = clusters()
    embed = fit(name, task).embed
    new = Objects(
        {key: x[:5] + 0.1 for key, x in reversed(task.objects.features.items())}, np.full((5, 2), -1)
    )
    np.testing.assert_allclose(embed(new), [embed(new[i : i + 1])[0] for i in range(5)], atol=1e-5)


@pytest.mark.parametrize("name", INDUCTIVE)
def test_an_inductive_method_learns_from_training_objects_only(name):
    task = clusters()
    alone = replace(task, objects=task.objects[task.train], train=np.arange(24))
    np.testing.assert_array_equal(fit(name, alone).embed(task.objects), fit(name, task).embedding)


@pytest.mark.parametrize("name", NAMES)
def test_coarse_labels_count_unless_the_method_is_open(name):
    task = clusters()
    relabelled = replace(
        task, objects=Objects(task.objects.features, np.roll(task.objects.coarse, 1, axis=0))
    )
    same = np.array_equal(fit(name, task).embedding, fit(name, relabelled).embedding)
    assert same == (name == "hgm2r_open")


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("levels", "unknown"), [(0, slice(0)), (1, slice(None)), (2, slice(None, None, 3))])
def test_one_modality_and_missing_coarse_labels(name, levels, unknown):
    task = clusters(widths=(12,), levels=levels)
    task.objects.coarse[unknown] = -1
    fitted = fit(name, task)
    assert (nearest_classes(fitted.embedding, fitted.embedding) == FINE[:, None]).mean() > 0.8
    assert ("coarse branch" in fitted.losses) == (levels == 2 and name != "hgm2r_open")


@pytest.mark.parametrize("name", NAMES)
def test_the_units_of_the_features_do_not_matter(name):
    task = clusters()
    scaled = Objects({m: 1024 * values for m, values in task.objects.features.items()}, task.objects.coarse)
    np.testing.assert_allclose(
        fit(name, replace(task, objects=scaled)).embedding, fit(name, task).embedding, atol=1e-4
    )


@pytest.mark.parametrize("name", INDUCTIVE)
def test_a_modality_counts_by_its_size_unless_all_are_equal(name):
    task = clusters()
    features = task.objects.features
    scaled = replace(task, objects=Objects(features | {"m12": 1024 * features["m12"]}, task.objects.coarse))
    for modalities in ("equal", "by_size"):
        first, second = (fit(name, each, modalities=modalities).embedding for each in (task, scaled))
        assert np.allclose(first, second, atol=1e-4) == (modalities == "equal")


def test_sharing_hgm2rs_autoencoder_changes_nothing():
    shared = {}
    fit("hgm2r", clusters(), shared=shared)
    after, alone = fit("hgm2r_open", clusters(), shared=shared), fit("hgm2r_open", clusters())
    np.testing.assert_array_equal(after.embedding, alone.embedding)


@pytest.mark.parametrize("name", NAMES)
def test_one_seen_class_is_refused(name):
    with pytest.raises(HertError, match="two classes"):
        fit(name, replace(clusters(), train_fine=np.zeros(24, int)))


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("cmcl", {"learning_rate": 100}, "diverged"),
        ("sdml", {"code": 4}, "code"),
        ("hgm2r", {"k": 65}, "k is"),
    ],
)
def test_unworkable_settings_are_refused(name, changes, message):
    with pytest.raises(HertError, match=message):
        fit(name, clusters(), **changes)


def test_hgm2r_open_reproduces_the_authors_score_on_their_esb_features(shared_data):
    table = import_features(sorted((shared_data / "esb").glob("*.npy")))
    embedding, _ = fit_once(table, "hgm2r_open", Run(0, MethodSettings().hgm2r, Compute.choose("cpu", 2)))
    assert score(embedding, table).means()["paper_map"] == pytest.approx(0.514, abs=0.02)
