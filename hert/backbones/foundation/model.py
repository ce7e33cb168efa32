"""The foundation backbone: the mean of a few views' unit vectors."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hert.backbones.foundation.dino import Dino
from hert.backbones.foundation.generic import HubModel, pixel_statistics
from hert.backbones.hub import read_pretrained
from hert.backbones.settings import FoundationSettings
from hert.errors import HertError


class Foundation(nn.Module):
    def __init__(self, settings: FoundationSettings) -> None:
        super().__init__()
        self.views = settings.views
        config, weights = read_pretrained(settings.model)
        self.encoder: Dino | HubModel
        if Dino.can_run(config):
            try:
                self.encoder = Dino(config, weights, *pixel_statistics(settings.model), settings)
            except KeyError as error:
                raise HertError(f"the files of the model '{settings.model}' lack {error}") from error
        else:
            self.encoder = HubModel(settings.model, settings.size)

    def forward(self, views: Tensor) -> Tensor:
        """B x V x size x size uint8 -> B x d."""
        images = views[:, chosen_views(self.views, views.shape[1])].flatten(0, 1)
        size = self.encoder.size
        if images.shape[1:] != (size, size):
            images = F.interpolate(images[:, None].float(), size, mode="bilinear", antialias=True)[
                :, 0
            ].round()
        with torch.autocast("cuda", torch.float16, enabled=views.is_cuda):
            vectors = self.encoder(images)
        return F.normalize(vectors.float()).unflatten(0, (len(views), -1)).mean(1)


def chosen_views(count: int, available: int) -> list[int]:
    """Evenly spaced, from the second on: the first looks squarely at one side and shows the least."""
    return [(1 + step * available // count) % available for step in range(count)]
