"""The backbones that embed views with a frozen model: each gives the mean of a few views' unit vectors."""

import torch.nn.functional as F
from torch import Tensor, nn

from hert.backbones.foundation.dino import Dino
from hert.backbones.foundation.generic import HubModel
from hert.backbones.foundation.siglip import SiglipVision
from hert.backbones.hub import complete, is_plain_dino
from hert.backbones.settings import FoundationSettings, SiglipSettings


class Foundation(nn.Module):
    def __init__(self, settings: FoundationSettings) -> None:
        super().__init__()
        self.chosen, ours = settings.chosen, is_plain_dino(settings.model)
        with complete(settings.model):
            self.encoder = Dino(settings) if ours else HubModel(settings.model, settings.size)

    def forward(self, views: Tensor) -> Tensor:
        """B x V x size x size uint8 -> B x d."""
        return _pooled(self.encoder, views[:, self.chosen(views.shape[1])])


class Siglip(nn.Module):
    def __init__(self, settings: SiglipSettings) -> None:
        super().__init__()
        self.chosen = settings.chosen
        with complete(settings.model):
            self.encoder = SiglipVision(settings)

    def forward(self, views: Tensor) -> Tensor:
        return _pooled(self.encoder, views[:, self.chosen(views.shape[1])])


def _pooled(encoder: Dino | SiglipVision | HubModel, views: Tensor) -> Tensor:
    images, size = views.flatten(0, 1), encoder.size
    if images.shape[1:] != (size, size):
        images = F.interpolate(images[:, None].float(), size, mode="bilinear", antialias=True)[:, 0].round()
    return F.normalize(encoder(images).float()).unflatten(0, views.shape[:2]).mean(1)
