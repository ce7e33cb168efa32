"""Layers that backbones and methods share."""

from torch import nn


def dense(inputs: int, outputs: int, momentum: float = 0.1) -> nn.Module:
    norm = nn.BatchNorm1d(outputs, momentum=momentum)
    return nn.Sequential(nn.Linear(inputs, outputs, bias=False), norm, nn.ReLU(inplace=True))
