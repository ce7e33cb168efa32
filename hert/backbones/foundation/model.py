"""The backbones that embed views with a frozen model: each gives the mean of a few views' unit vectors."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch.nn.functional as F
from torch import Tensor, nn

from hert.backbones.foundation.dino import Dino
from hert.backbones.foundation.generic import HubModel
from hert.backbones.foundation.siglip import SiglipVision
from hert.backbones.hub import read_config
from hert.backbones.settings import FoundationSettings, SiglipSettings
from hert.errors import HertError


class Foundation(nn.Module):
    def __init__(self, settings: FoundationSettings) -> None:
        super().__init__()
        self.views, ours = settings.views, Dino.can_run(read_config(settings.model))
        with _complete(settings.model):
            self.encoder = Dino(settings) if ours else HubModel(settings.model, settings.size)

    def forward(self, views: Tensor) -> Tensor:
        """B x V x size x size uint8 -> B x d."""
        return _pooled(self.encoder, views[:, chosen_views(self.views, views.shape[1])])


class Siglip(nn.Module):
    def __init__(self, settings: SiglipSettings) -> None:
        super().__init__()
        self.views = settings.views
        with _complete(settings.model):
            self.encoder = SiglipVision(settings)

    def forward(self, views: Tensor) -> Tensor:
        """Two views are taken at right angles, since opposite sides of most things look alike."""
        chosen = chosen_views(4, views.shape[1])[::3] if self.views == 2 else None
        return _pooled(self.encoder, views[:, chosen or chosen_views(self.views, views.shape[1])])


def chosen_views(count: int, available: int) -> list[int]:
    """Evenly spaced, from the second on: the first looks squarely at one side and shows the least."""
    return [(1 + step * available // count) % available for step in range(count)]


def _pooled(encoder: Dino | SiglipVision | HubModel, views: Tensor) -> Tensor:
    images, size = views.flatten(0, 1), encoder.size
    if images.shape[1:] != (size, size):
        images = F.interpolate(images[:, None].float(), size, mode="bilinear", antialias=True)[:, 0].round()
    return F.normalize(encoder(images).float()).unflatten(0, views.shape[:2]).mean(1)


@contextmanager
def _complete(model: str) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise HertError(f"the files of the model '{model}' lack {error}") from error
