"""The network of 3D ShapeNets (Wu et al., 2015), trained by back-propagation, not as a belief network."""

import torch
from torch import Tensor, nn

from hert.backbones.network import Trainable
from hert.backbones.settings import ShapeNetsSettings
from hert.training.layers import dense
from hert.training.precision import cpu_bfloat16


def normalised(convolution: nn.Conv3d) -> nn.Module:
    return nn.Sequential(convolution, nn.BatchNorm3d(convolution.out_channels), nn.ReLU(inplace=True))


class ShapeNets(Trainable):
    width = 1200

    def __init__(self, settings: ShapeNetsSettings) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            normalised(nn.Conv3d(1, 48, 6, stride=2, bias=False)),  # 32^3 -> 14^3
            normalised(nn.Conv3d(48, 160, 5, stride=2, bias=False)),  # -> 5^3
            normalised(nn.Conv3d(160, 512, 4, bias=False)),  # -> 2^3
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
        with cpu_bfloat16(self.training):
            return self.layers(voxels)
