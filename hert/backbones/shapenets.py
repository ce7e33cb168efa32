"""The network of 3D ShapeNets (Wu et al., 2015), trained by back-propagation, not as a belief network."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hert.backbones.network import Trainable
from hert.backbones.settings import ShapeNetsSettings
from hert.training.layers import dense


class BlockConvolution(nn.Conv3d):
    """A convolution of stride 2, run at stride 1 with each 2^3 block as channels.

    Kernels are vectorised across channels, so one channel alone is slow.
    """

    def forward(self, x: Tensor) -> Tensor:
        return F.conv3d(_blocks(x), _blocks(self.weight))


def _blocks(x: Tensor) -> Tensor:
    return _windows(x, 2, 2).movedim(4, 1)


class WindowConvolution(nn.Conv3d):
    """A convolution as one matrix product, which is quicker where the kernel fits few places."""

    def forward(self, x: Tensor) -> Tensor:
        return F.linear(_windows(x, self.kernel_size[0], 1), self.weight.flatten(1)).movedim(4, 1)


def _windows(x: Tensor, size: int, step: int) -> Tensor:
    """B x C x X x Y x Z -> B x X' x Y' x Z' x (C size^3)."""
    return x.unfold(2, size, step).unfold(3, size, step).unfold(4, size, step).movedim(1, 4).flatten(4)


def normalised(convolution: nn.Conv3d) -> nn.Module:
    return nn.Sequential(convolution, nn.BatchNorm3d(convolution.out_channels), nn.ReLU(inplace=True))


class ShapeNets(Trainable):
    width = 1200

    def __init__(self, settings: ShapeNetsSettings) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            normalised(BlockConvolution(1, 48, 6, stride=2, bias=False)),  # 32^3 -> 14^3
            normalised(nn.Conv3d(48, 160, 5, stride=2, bias=False)),  # -> 5^3
            normalised(WindowConvolution(160, 512, 4, bias=False)),  # -> 2^3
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
