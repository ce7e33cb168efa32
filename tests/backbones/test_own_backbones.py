"""Users' own backbones, named as `package.module:Class`."""

import numpy as np
import pytest
import torch
from torch import nn

from hert.backbones.embedding import embed, load_backbone
from hert.backbones.network import Trainable
from hert.backbones.settings import BackboneSettings
from hert.backbones.training import train
from hert.compute import Compute
from hert.errors import HertError
from hert.training import checkpoints
from tests.backbones.tiny import shapes

CPU = Compute.choose("cpu")
POINTS, LABELS = shapes("pointnet", 8)


class Projection(nn.Module):
    modality = "points"

    def __init__(self, settings):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(3, 5), nn.Dropout(0.5))
        self.finish = settings.get("finish", lambda features: features)

    def forward(self, points):
        return self.finish(self.layers(points).amax(1))


class Tied(Trainable):
    """It has the least that a Trainable needs, a layer used twice, and a pretrained norm that stays fixed."""

    modality = "points"

    def __init__(self, settings):
        super().__init__()
        self.width = settings.get("width", 3)
        self.fixed = nn.BatchNorm1d(3).eval().requires_grad_(False)
        self.fixed.running_mean.fill_(0.5)
        shared = nn.Linear(3, 3)
        self.layers = nn.Sequential(shared, nn.BatchNorm1d(3), shared)

    def encode(self, points):
        return self.layers(self.fixed(points.amax(1)))


def named(network, seed=0, **own):
    name = f"{__name__}:{network.__name__}"
    return name, BackboneSettings(seed, own_settings={name: own})


def features(name, settings, weights=None):
    return np.stack(list(embed(load_backbone(name, settings, weights, CPU), POINTS, CPU)))


def test_an_untrained_backbone_depends_on_the_seed_alone():
    state, first = torch.get_rng_state(), features(*named(Projection))
    assert torch.get_rng_state().equal(state)
    torch.rand(1)
    np.testing.assert_array_equal(features(*named(Projection)), first)
    assert not np.allclose(features(*named(Projection, seed=1)), first)


def test_a_trainable_backbone_learns_and_keeps_what_it_fixed(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN_SAVES", 0)
    name, settings = named(Tied, epochs=10, learning_rate=0.1)
    train(name, settings, POINTS, LABELS, CPU, tmp_path / "checkpoint", tmp_path / "weights")
    model = load_backbone(name, settings, tmp_path / "weights", CPU)
    assert (model.fixed.running_mean == 0.5).all()
    assert model.layers[1].num_batches_tracked == 1
    vectors = features(name, settings, tmp_path / "weights")
    nearest = np.linalg.norm(vectors[:, None] - vectors, axis=2).argsort(1)[:, :4]
    assert (LABELS[nearest] == LABELS[:, None]).all()


@pytest.mark.parametrize(
    ("finish", "message"),
    [
        (lambda x: x[0], r"shape \(1, d\).*not \(5,\)"),
        (lambda x: x.T, r"not \(5, 1\)"),
        (lambda x: x[:, :0], r"not \(1, 0\)"),
        (lambda x: {"features": x}, "not dict"),
        (lambda x: x.numpy(), "not ndarray"),
        (lambda x: x * torch.nan, "NaN"),
        (lambda x: x.double() * 1e300, "infinite"),
        (lambda x, widths=[4, 5]: x[:, : widths.pop()], "5 features for one object and 4 for another"),
    ],
)
def test_a_wrong_output_is_refused_with_the_backbones_name(finish, message):
    with pytest.raises(HertError, match=f":Projection' .*{message}"):
        features(*named(Projection, finish=finish))


def test_a_wrong_width_is_refused_before_training(tmp_path):
    with pytest.raises(HertError, match=r":Tied' must return a tensor of shape \(8, 7\)"):
        train(*named(Tied, width=7), POINTS, LABELS, CPU, tmp_path / "checkpoint", tmp_path / "weights")
