"""The geometry backbone. Preprocessing has done its work, since only there is the mesh at hand."""

import torch.nn.functional as F
from torch import Tensor, nn

from hert.backbones.settings import GeometrySettings

# Other methods than hert_plus count a modality by the size of its features, and views should count for more.
LENGTH = 0.8


class Geometry(nn.Module):
    def __init__(self, _settings: GeometrySettings) -> None:
        super().__init__()

    def forward(self, descriptors: Tensor) -> Tensor:
        return LENGTH * F.normalize(descriptors)
