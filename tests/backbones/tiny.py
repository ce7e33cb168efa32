"""Small backbones, and shapes of two classes that any of them can tell apart."""

import numpy as np
import pytest
import torch

from hert.backbones.settings import BackboneSettings, MVCNNSettings, PointNetSettings, ShapeNetsSettings

DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")),
]


def save_resnet(folder, **config):
    """A ResNet as transformers saves it, with batch norms that do something."""
    from transformers import ResNetConfig, ResNetForImageClassification

    torch.manual_seed(0)
    shape = {"embedding_size": 8, "hidden_sizes": [8, 16, 32], "depths": [1, 2, 1], "layer_type": "basic"}
    model = ResNetForImageClassification(ResNetConfig(**shape | config))
    for name, values in model.state_dict().items():
        if "normalization" in name and values.ndim:
            values += 0.2 * torch.rand_like(values)
    model.save_pretrained(folder)
    return str(folder)


def tiny_settings(resnet, trainable="all", seed=0, **training):
    training = {"epochs": 2, "batch": 4} | training
    mvcnn = MVCNNSettings(model=resnet, size=32, trainable=trainable, **training)
    return BackboneSettings(seed, mvcnn, PointNetSettings(**training), ShapeNetsSettings(**training))


def shapes(name, count, seed=0):
    """Upright shapes of class 0 and lying ones of class 1, with noise."""
    random, labels = np.random.default_rng(seed), np.arange(count) % 2
    if name == "pointnet":
        extents = np.array([[1, 1, 4], [4, 4, 1]])[labels]
        return (random.uniform(-1, 1, (count, 64, 3)) * extents[:, None]).astype(np.float32), labels
    stripes = np.arange(32) // 2 % 2 == 0
    patterns = np.stack(np.broadcast_arrays(stripes, stripes[:, None]))[labels, None]
    if name == "shapenets":
        return patterns & (random.random((count, 32, 32, 32)) < 0.5), labels
    return (150 * patterns + random.integers(100, size=(count, 3, 32, 32))).astype(np.uint8), labels
