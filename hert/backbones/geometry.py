"""The geometry backbone. Preprocessing has done its work, since only there is the mesh at hand."""

import torch.nn.functional as F
from torch import Tensor, nn

from hert.backbones.settings import GEOMETRY_LENGTH, GeometrySettings


class Geometry(nn.Module):
    def __init__(self, _settings: GeometrySettings) -> None:
        super().__init__()

    def forward(self, descriptors: Tensor) -> Tensor:
        return GEOMETRY_LENGTH * F.normalize(descriptors)
