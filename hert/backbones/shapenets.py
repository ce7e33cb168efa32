"""The network of 3D ShapeNets (Wu et al., 2015), trained by back-propagation, not as a belief network."""

import torch
from torch import Tensor, nn

from hert.backbones.network import Trainable, dense
from hert.backbones.settings import ShapeNetsSettings


def convolution(inputs: int, outputs: int, kernel: int, stride: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv3d(inputs, outputs, kernel, stride, bias=False), nn.BatchNorm3d(outputs), nn.ReLU(inplace=True)
    )


class ShapeNets(Trainable):
    width = 1200

    def __init__(self, settings: ShapeNetsSettings) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            convolution(1, 48, kernel=6, stride=2),  # 32^3 -> 14^3
            convolution(48, 160, kernel=5, stride=2),  # -> 5^3
            convolution(160, 512, kernel=4, stride=1),  # -> 2^3
            nn.Flatten(),
            dense(512 * 2**3, self.width),
        )

    def head(self, classes: int) -> nn.Module:
        return nn.Sequential(nn.Dropout(0.5), nn.Linear(self.width, classes))

    def prepare(self, voxels: Tensor) -> Tensor:
        return voxels[:, None].float()

    def augment(self, voxels: Tensor) -> Tensor:
        """Each horizontal axis is mirrored half of the time."""
        for axis in (2, 3):
            mirrored = torch.rand(len(voxels), 1, 1, 1, 1, device=voxels.device) < 0.5
            voxels = torch.where(mirrored, voxels.flip(axis), voxels)
        return voxels

    def encode(self, voxels: Tensor) -> Tensor:
        return self.layers(voxels)
