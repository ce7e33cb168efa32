"""MVCNN (Su et al., 2015): one ResNet over all views, then the maximum over views."""

import torch
import torch.nn.functional as F
from torch import Tensor

from hert.backbones.network import Trainable
from hert.backbones.resnet import freeze, load_resnet
from hert.backbones.settings import MVCNNSettings

CROP_AREA = (0.08, 1.0)
CROP_ASPECT = 4 / 3


class MVCNN(Trainable):
    def __init__(self, settings: MVCNNSettings) -> None:
        super().__init__()
        self.size = settings.size
        self.trunk, self.width = load_resnet(settings.model)
        trained_stages = {"none": 0, "last_stage": 1, "all": len(self.trunk)}[settings.trainable]
        freeze(self.trunk[: len(self.trunk) - trained_stages])

    def prepare(self, views: Tensor) -> Tensor:
        grey = views / 255
        if grey.shape[2:] == (self.size, self.size):
            return grey
        return F.interpolate(grey, self.size, mode="bilinear", antialias=True)

    def augment(self, views: Tensor) -> Tensor:
        """Each view gets a crop of its own, stretched to the full size and mirrored half of the time."""
        images = views.flatten(0, 1)[:, None]
        area, aspect, mirror, x, y = torch.rand(5, len(images), device=views.device)
        area = CROP_AREA[0] + area * (CROP_AREA[1] - CROP_AREA[0])
        aspect = CROP_ASPECT ** (2 * aspect - 1)
        width, height = (area * aspect).sqrt().clamp(max=1), (area / aspect).sqrt().clamp(max=1)
        steps = (torch.arange(self.size, device=views.device) * 2 + 1) / self.size - 1
        across = (
            torch.where(mirror < 0.5, -width, width)[:, None] * steps + ((2 * x - 1) * (1 - width))[:, None]
        )
        down = height[:, None] * steps + ((2 * y - 1) * (1 - height))[:, None]
        grid = torch.stack(torch.broadcast_tensors(across[:, None], down[:, :, None]), -1)
        return F.grid_sample(images, grid, padding_mode="border", align_corners=False).view_as(views)

    def encode(self, views: Tensor) -> Tensor:
        images = views.flatten(0, 1)[:, None]
        if views.is_cpu and not self.training:
            # One image's early maps fit the cache; all of them do not.
            early, late = self.trunk[:2], self.trunk[2:]
            maps = late(torch.cat([early(image) for image in images.split(1)]))
        else:
            with torch.autocast("cuda", torch.bfloat16, enabled=views.is_cuda):
                maps = self.trunk(images)
        return maps.mean((2, 3), dtype=torch.float32).unflatten(0, views.shape[:2]).amax(1)
