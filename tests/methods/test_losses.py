"""Each loss against the paper's equations in plain loops, and the optimiser against torch's."""

import copy
import math

import numpy as np
import pytest
import torch

from hert.compute import Compute
from hert.methods.hre import Hre
from hert.methods.set import Tuning
from hert.methods.settings import HreSettings, SetSettings
from hert.methods.training import cosine_rates, descend
from hert.training.seeds import seeded
from tests.precision import bfloat16

CPU = Compute.choose("cpu")


def array(tensor):
    return tensor.detach().double().numpy()


def linear(layer, x):
    return array(layer.weight) @ x + (0 if layer.bias is None else array(layer.bias))


def dense(layer, x):
    return np.tanh(linear(layer[0], x))


def mse(a, b):
    return sum((x - y) ** 2 for x, y in zip(a, b, strict=True)) / len(a)


def cross_entropy(logits, label):
    return -math.log(math.exp(logits[label]) / sum(map(math.exp, logits)))


@pytest.mark.parametrize("widths", [(4,), (4, 7), (4, 7, 3)])
@pytest.mark.parametrize(("retrace", "coarse_loss"), [(True, True), (False, True), (True, False)])
def test_hre_loss_and_vertices(widths, retrace, coarse_loss):
    coarse = torch.tensor([[0, 2], [1, -1], [-1, -1], [1, 0]])
    with seeded(0):
        features = [5 * torch.randn(4, width) for width in widths]
        hre = Hre(features, (2, 3), HreSettings(6, 5, retrace_encoding=retrace, coarse_loss=coarse_loss))
    net, modalities = hre.autoencoder, range(len(widths))
    largest = max(np.sqrt(np.mean(array(x) ** 2)) for x in features)
    inputs = [array(x) / largest for x in features]

    losses, vertices = [], []
    for i, labels in enumerate(coarse.tolist()):
        heads = [dense(net.heads[m], inputs[m][i]) for m in modalities]
        codes = [dense(net.encoders[m], heads[m]) for m in modalities]
        homology = np.mean([mse(codes[m], codes[n]) for m in modalities for n in range(m)] or [0])
        own = np.mean([mse(dense(net.decoders[m], codes[m]), heads[m]) for m in modalities])
        other = np.mean([mse(dense(net.decoders[m], codes[m - 1]), heads[m]) for m in modalities])
        known = [(level, label) for level, label in enumerate(labels) if label >= 0]
        c = np.mean(codes, axis=0)
        r = dense(hre.psi, c + retrace * sum(array(hre.encodings[level])[label] for level, label in known))
        m = dense(hre.phi, r)
        entropy = sum(cross_entropy(linear(hre.classifiers[level], m), label) for level, label in known) / 2
        losses.append(0.8 * (homology + own + other * (len(widths) > 1)) + 0.2 * entropy * coarse_loss)
        vertices.append(0.3 * c + 0.7 * r)

    assert hre.loss(features, coarse).item() == pytest.approx(np.mean(losses), rel=1e-5)
    np.testing.assert_allclose(array(hre.vertices(features, coarse, 0.3)), vertices, atol=1e-6)


def test_set_loss():
    fine = torch.tensor([0, 2, 1, 2])
    with seeded(0):
        smoothed, tuning = torch.randn(4, 5), Tuning(5, 3, SetSettings(width=6, anchors=4))
    losses = []
    for vertex, label in zip(array(smoothed), fine.tolist(), strict=True):
        v = np.maximum(linear(tuning.theta, vertex), 0)
        anchors = array(tuning.memory.anchors)
        scores = [math.exp(v @ anchor) for anchor in anchors]
        z = sum(score / sum(scores) * anchor for score, anchor in zip(scores, anchors, strict=True))
        entropy = sum(cross_entropy(linear(tuning.classifier, x), label) for x in (v, z))
        losses.append(0.9 * math.dist(v, z) + 0.1 * entropy)
    assert tuning.loss(smoothed, fine).item() == pytest.approx(np.mean(losses), rel=1e-5)


@bfloat16(False)
def test_descent_over_uneven_pieces_is_full_batch_sgd():
    with seeded(0):
        x, ours = torch.randn(10, 3), torch.nn.Linear(3, 2)
    theirs = copy.deepcopy(ours)
    pieces = [slice(0, 3), slice(3, 10)]
    history = descend(
        ours, lambda rows: ours(x[rows]).square().mean(), pieces, cosine_rates(0.1, 8), CPU, "", None
    )

    optimiser = torch.optim.SGD(theirs.parameters(), 0.1, momentum=0.9, weight_decay=5e-4)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 8, eta_min=1e-5)
    for recorded in history:
        optimiser.zero_grad()
        loss = theirs(x).square().mean()
        assert recorded == pytest.approx(loss.item(), rel=1e-4)
        loss.backward()
        optimiser.step()
        schedule.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
