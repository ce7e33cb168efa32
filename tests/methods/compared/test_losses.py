"""Each method's loss, recomputed an object at a time."""

import math
from itertools import combinations

import numpy as np
import pytest
import torch
from scipy.linalg import solve_sylvester

from hert.methods.autoencoder import MultiModalAutoencoder
from hert.methods.compared import c2ae, cmcl, hgm2r, mmsae, sdml, trangcn
from hert.methods.compared import settings as sections
from hert.methods.compared.coarse import CoarseBranch
from hert.methods.compared.inductive import Examples

SIZES = {"hidden": 10, "code": 8}
OBJECTS, MODALITIES = range(9), range(3)


@pytest.fixture
def batch():
    """Coarse classes 0 and 1 hold 2, 3 and 4, which hold the fine classes. Some labels are unknown."""
    torch.manual_seed(0)
    fine = torch.arange(9) % 3
    coarse = torch.stack([fine // 2, fine], dim=1)
    coarse[0], coarse[1, 1] = -1, -1
    with torch.no_grad():
        yield Examples(
            [torch.randn(9, width) for width in (4, 5, 6)], fine, coarse, 3, (2, 3), torch.ones(3) / 3
        )


def unit(vector):
    return vector / math.sqrt(sum(vector**2))


def cross_entropy(logits, label):
    return math.log(sum(math.exp(logit) for logit in logits)) - float(logits[label])


def mse(a, b):
    return float(sum((a - b) ** 2)) / len(a)


def close(loss, expected):
    return float(loss) == pytest.approx(float(expected), rel=1e-4)


def test_coarse_branch(batch):
    branch, total = CoarseBranch(4, 5, (2, 3)), 0
    for embedding, labels in zip(batch.features[0], batch.coarse, strict=True):
        x = unit(embedding) * 2
        code = branch.encoder(x)
        total += mse(branch.decoder(code), x)
        for classifier, label in zip(branch.classifiers, labels, strict=True):
            total += cross_entropy(classifier(code), label) / 2 if label >= 0 else 0
    assert close(branch.loss(batch.features[0], batch.coarse), total / 9)


def test_sdml(batch):
    model, total = sdml.SDML(batch, sections.SDMLSettings(**SIZES)), 0
    for i in OBJECTS:
        for m in MODALITIES:
            x = unit(batch.features[m][i])
            code = unit(model.encoders[m](x))
            total += 0.5 * math.dist(unit(model.decoders[m](code)), x)
            total += 0.5 * math.dist(code @ model.projection, np.eye(3)[batch.fine[i]])
    assert close(model.loss(batch), total / 27)
    torch.testing.assert_close(model.projection.T @ model.projection, torch.eye(3))
    assert not model.projection.requires_grad


def test_cmcl(batch):
    model, total = cmcl.CMCL(batch, sections.CMCLSettings(**SIZES)).eval(), 0
    for i, label in enumerate(batch.fine):
        codes = [model.encoders[m](batch.features[m][i : i + 1])[0] for m in MODALITIES]
        for code in codes:
            total += (
                cross_entropy(model.classifier(code), label)
                + 10 * math.dist(code, model.centres[label]) ** 2 / 3
            )
        total += 0.1 * sum(mse(a, b) for a, b in combinations(codes, 2))
    assert float(model.loss(batch)) == pytest.approx(total / 9, rel=2e-6)


def test_mmsae_objective_and_its_two_exact_minimisers(batch):
    centred = [x.double() - x.double().mean(0) for x in batch.features]
    inputs = [x @ mmsae.principal_axes(x) for x in centred]
    semantic = mmsae.semantic_code(inputs, torch.eye(3).double()[batch.fine], 2)
    projections = [mmsae.best_projection(x, semantic) for x in inputs]
    code = mmsae.best_code(inputs, projections, semantic).requires_grad_()

    for x, p in zip(inputs, projections, strict=True):
        expected = solve_sylvester(0.01 * semantic.T @ semantic, x.T @ x, 1.01 * semantic.T @ x)
        np.testing.assert_allclose(p, expected, atol=1e-9)
    total = 0
    for i in OBJECTS:
        total += math.dist(code[i], semantic[i]) ** 2
        for x, p in zip(inputs, projections, strict=True):
            total += math.dist(p @ x[i], code[i]) ** 2 + 0.01 * math.dist(x[i], p.T @ code[i]) ** 2
    with torch.enable_grad():
        objective = mmsae.objective(inputs, projections, code, semantic)
        assert torch.autograd.grad(objective, code)[0].abs().max() < 1e-9
    assert close(objective, total / 9)


def test_mmsae_keeps_99_percent_of_the_variance_and_the_best_predicted_labels():
    variances = torch.tensor([90, 8.5, 1, 0.5])
    assert mmsae.principal_axes(variances.sqrt().diag()).shape == (4, 3)
    labels = torch.eye(3).repeat(2, 1)
    first_against_second = labels[:, :1] - labels[:, 1:2]
    semantic = mmsae.semantic_code([first_against_second], labels, 1)
    torch.testing.assert_close(semantic.abs(), first_against_second.abs() / 2**0.5)


def test_trangcn(batch):
    model, total = trangcn.TranGCN(batch, sections.TranGCNSettings(**SIZES)), 0
    for i in OBJECTS:
        (embedding,), nodes = model.encode([x[i : i + 1] for x in batch.features])
        for level, label in zip(nodes.split([2, 3, 3]), [*batch.coarse[i], batch.fine[i]], strict=True):
            for number, node in enumerate(level if label >= 0 else []):
                probability = 1 / (1 + math.exp(-(embedding @ node) / math.sqrt(8)))
                total -= math.log(probability if number == label else 1 - probability)
    assert close(model.loss(batch), total / (9 * 8))


def test_trangcn_links_parents_to_children(batch):
    adjacency = torch.eye(8)
    for parent, child in [(0, 2), (0, 3), (1, 4), (2, 5), (3, 6), (4, 7)]:
        adjacency[parent, child] = adjacency[child, parent] = 1
    root = adjacency.sum(1).rsqrt().diag()
    torch.testing.assert_close(trangcn.label_graph(trangcn.label_levels(batch)), root @ adjacency @ root)


def test_c2ae(batch):
    settings = sections.C2AESettings(**SIZES)
    classifier, decoder = c2ae.Classifier(batch, settings), c2ae.Decoder(batch, settings)
    inputs, others = torch.cat(batch.features, dim=1), torch.arange(9).roll(1)
    first = second = 0
    for i in OBJECTS:
        code = classifier.encoder(inputs[i])
        first += cross_entropy(classifier.logits(code), batch.fine[i])
        for weight, j in [(0.9, i), (0.1, others[i])]:
            condition = torch.tensor([1.0 if label == batch.fine[j] else -1.0 for label in range(3)])
            rebuilt = decoder.decode(decoder.scale(condition) * code + decoder.shift(condition))
            second += weight * sum(abs(rebuilt - inputs[j])) / 15
    assert close(classifier.loss(batch), first / 9)
    assert close(decoder.loss(classifier(batch.features), batch, batch[others]), second / 9)


def test_c2ae_pairs_an_object_with_any_of_another_class():
    torch.manual_seed(0)
    fine, rows = torch.tensor([2, 0, 0, 1, 0]), torch.arange(5).repeat(100)
    pairs = set(zip(rows.tolist(), c2ae.OtherClasses(fine).draw(rows).tolist(), strict=True))
    assert pairs == {(i, j) for i in range(5) for j in range(5) if fine[i] != fine[j]}


def test_hgm2r_autoencoder(batch):
    model, total = MultiModalAutoencoder(batch.features, 10, 8), 0
    for i in OBJECTS:
        heads = [model.heads[m](batch.features[m][i] * model.scale) for m in MODALITIES]
        codes = [model.encoders[m](heads[m]) for m in MODALITIES]
        total += 0.6 * sum(mse(a, b) for a, b in combinations(codes, 2)) / 3
        for m in MODALITIES:
            total += (
                0.2 * sum(mse(model.decoders[m](code), heads[m]) for code in (codes[m], codes[m - 1])) / 3
            )
    assert close(hgm2r.autoencoder_loss(model, batch.features), total / 9)


def test_hgm2r_memory(batch):
    model, total = hgm2r.Convolution(8, 3, sections.HGM2RSettings(width=4, anchors=5)), 0
    for vector, label in zip(batch.features[0], batch.fine, strict=True):
        weights = [math.exp(vector @ anchor) for anchor in model.memory.anchors]
        rebuilt = sum(w * anchor for w, anchor in zip(weights, model.memory.anchors, strict=True)) / sum(
            weights
        )
        total += 0.05 * sum(cross_entropy(model.classifier(v), label) for v in (vector, rebuilt))
        total += 0.9 * mse(vector, rebuilt)
    assert close(model.loss(batch.features[0], batch.fine), total / 9)
