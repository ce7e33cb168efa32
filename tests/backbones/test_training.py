from dataclasses import replace

import numpy as np
import pytest
import torch

from hert.backbones import embedding, training
from hert.backbones.embedding import embed, load_backbone
from hert.backbones.table import build
from hert.compute import Compute
from hert.errors import HertError
from hert.storage.weights import read_weights
from hert.training import checkpoints
from tests.backbones.tiny import DEVICES, save_resnet, shapes, tiny_settings

NAMES = ["mvcnn", "pointnet", "shapenets"]


@pytest.fixture(scope="module")
def resnet(tmp_path_factory):
    return save_resnet(tmp_path_factory.mktemp("resnet"))


def train(name, settings, folder, device="cpu", threads=1, data=None):
    compute, out = Compute.choose(device, threads), folder / "weights"
    training.train(name, settings, *(data or shapes(name, 8)), compute, folder / "checkpoint", out)
    return out


def interrupt(monkeypatch, at):
    """Training saves a checkpoint and dies, once, before step `at`. Returns the steps taken since."""
    step, since = training.Trainer.step, []

    def dying(trainer, number):
        monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN_SAVES", 0 if number == at - 1 else 30)
        if number == at:
            monkeypatch.setattr(training.Trainer, "step", lambda t, n: (since.append(n), step(t, n)))
            raise KeyboardInterrupt
        step(trainer, number)

    monkeypatch.setattr(training.Trainer, "step", dying)
    return since


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", NAMES)
def test_training_moves_every_layer_and_separates_the_classes(name, device, resnet, tmp_path):
    epochs, compute = 2 if name == "shapenets" else 20, Compute.choose(device)
    settings = tiny_settings(resnet, epochs=epochs, batch=8, learning_rate=0.01, augment=False)
    weights = train(name, settings, tmp_path, device)
    torch.manual_seed(settings.seed)
    trained = read_weights(weights)
    assert not any(trained[key].equal(start) for key, start in build(name, settings).named_parameters())

    inputs, labels = shapes(name, 8, seed=1)
    features = np.stack(list(embed(load_backbone(name, settings, weights, compute), inputs, compute)))
    distances = np.linalg.norm(features[:, None] - features, axis=2)
    assert features.dtype == np.float32
    assert (labels[distances.argsort(1)[:, :4]] == labels[:, None]).all()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("name", "at"), [("mvcnn", 1), ("mvcnn", 2), ("pointnet", 3), ("shapenets", 3)])
def test_a_resumed_run_writes_the_bytes_of_an_unbroken_one(name, at, device, resnet, tmp_path, monkeypatch):
    settings = tiny_settings(resnet)
    unbroken = train(name, settings, tmp_path / "unbroken", device)
    steps = interrupt(monkeypatch, at)
    with pytest.raises(KeyboardInterrupt):
        train(name, settings, tmp_path, device)
    assert not (tmp_path / "weights").exists()
    assert train(name, settings, tmp_path, device, threads=2).read_bytes() == unbroken.read_bytes()
    assert steps == list(range(at, 4))


def test_a_run_killed_after_its_last_step_resumes_too(resnet, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN_SAVES", 0)
    unbroken = train("mvcnn", tiny_settings(resnet), tmp_path).read_bytes()
    monkeypatch.delattr(training.Trainer, "step")
    assert train("mvcnn", tiny_settings(resnet), tmp_path).read_bytes() == unbroken


@pytest.mark.parametrize("rate", [1e3, 1e30])
def test_a_diverged_loss_writes_no_weights(rate, resnet, tmp_path):
    with pytest.raises(HertError, match=r"diverged.*learning_rate"):
        train("pointnet", tiny_settings(resnet, learning_rate=rate), tmp_path)
    assert not list(tmp_path.iterdir())


def test_one_class_is_refused(resnet, tmp_path):
    with pytest.raises(HertError, match="two classes"):
        train("pointnet", tiny_settings(resnet), tmp_path, data=(shapes("pointnet", 4)[0], np.zeros(4)))


def test_missing_damaged_or_foreign_weights_are_refused(resnet, tmp_path):
    settings, compute = tiny_settings(resnet, "last_stage"), Compute.choose("cpu")
    weights = train("mvcnn", settings, tmp_path)
    load_backbone("mvcnn", settings, weights, compute)
    with pytest.raises(HertError, match="does not hold"):
        load_backbone(
            "mvcnn", replace(settings, mvcnn=replace(settings.mvcnn, trainable="all")), weights, compute
        )
    with pytest.raises(HertError, match="has to be trained"):
        load_backbone("mvcnn", settings, None, compute)
    (tmp_path / "cut").write_bytes(weights.read_bytes()[:-9])
    with pytest.raises(HertError, match="cannot be read"):
        load_backbone("mvcnn", settings, tmp_path / "cut", compute)


def test_on_the_cpu_a_vector_depends_on_neither_other_objects_nor_cores(resnet):
    compute, views = Compute.choose("cpu"), shapes("mvcnn", 5)[0].repeat(2, 2).repeat(2, 3)
    model = load_backbone("mvcnn", tiny_settings(resnet, "none"), None, compute)
    alone = [next(embed(model, [row], compute)) for row in views]
    np.testing.assert_array_equal(list(embed(model, iter(views), Compute.choose("cpu", 2))), alone)


@pytest.mark.parametrize("device", DEVICES[1:])
@pytest.mark.parametrize("name", NAMES)
def test_batches_on_a_gpu_agree_with_the_cpu(name, device, resnet, tmp_path, monkeypatch):
    monkeypatch.setattr(embedding, "GPU_BATCH", 4)
    settings, inputs = tiny_settings(resnet), shapes(name, 11)[0]
    weights = train(name, settings, tmp_path)
    cpu, gpu = (
        np.stack(list(embed(load_backbone(name, settings, weights, compute), inputs, compute)))
        for compute in (Compute.choose("cpu"), Compute.choose(device))
    )
    assert (np.linalg.norm(gpu - cpu, axis=1) < 0.03 * np.linalg.norm(cpu, axis=1)).all()
