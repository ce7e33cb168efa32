"""MVCNN (Su et al., 2015): one pretrained ResNet over all views, then the maximum over views."""

from typing import Any

import torch
import torch.nn.functional as F
from huggingface_hub.errors import StrictDataclassError
from torch import Tensor, nn
from transformers import ResNetConfig, ResNetModel

from hert.backbones.hub import read_pretrained
from hert.backbones.network import Trainable
from hert.backbones.settings import MVCNNSettings
from hert.compute import has_bfloat16
from hert.errors import HertError
from hert.training.precision import cpu_bfloat16, cpu_has_bfloat16

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)
CROP_AREA = (0.08, 1.0)
CROP_ASPECT = 4 / 3
CACHED_VIEWS = 4  # in float32 a CPU takes this many views at a time, so that their maps fit its cache


class MVCNN(Trainable):
    def __init__(self, settings: MVCNNSettings) -> None:
        super().__init__()
        resnet: Any = load_resnet(settings.model)
        self.size, self.width = settings.size, resnet.config.hidden_sizes[-1]
        self.mean, self.deviation = (
            nn.Buffer(torch.tensor(values)[:, None, None], persistent=False)
            for values in (IMAGENET_MEAN, IMAGENET_DEVIATION)
        )
        self.trunk = nn.Sequential(resnet.embedder, *resnet.encoder.stages)
        trained_stages = {"none": 0, "last_stage": 1, "all": len(self.trunk)}[settings.trainable]
        freeze(self.trunk[: len(self.trunk) - trained_stages])
        self.trunk.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.register_load_state_dict_pre_hook(_rename_old_weights)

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
        colour = (views.flatten(0, 1)[:, None] - self.mean) / self.deviation
        colour = colour.contiguous(memory_format=torch.channels_last)
        in_pieces = views.is_cpu and not self.training and not cpu_has_bfloat16()
        pieces = colour.split(CACHED_VIEWS) if in_pieces else [colour]
        with torch.autocast("cuda", torch.bfloat16, enabled=has_bfloat16(views.device)), cpu_bfloat16():
            maps = torch.cat([self.trunk(piece) for piece in pieces])
        return maps.mean((2, 3), dtype=torch.float32).unflatten(0, views.shape[:2]).amax(1)


def load_resnet(model: str) -> ResNetModel:
    """Unlike `from_pretrained`, this refuses a file that lacks some weights, and prints nothing."""
    config, weights = read_pretrained(model)
    if config.get("model_type") != "resnet":
        raise HertError(f"MVCNN needs a ResNet, such as microsoft/resnet-18; '{model}' is not one")
    weights = {name.removeprefix("resnet."): values for name, values in weights.items()}
    try:
        resnet = ResNetModel(ResNetConfig(**config))
        resnet.load_state_dict({name: weights[name] for name in resnet.state_dict()})
    except KeyError as error:
        raise HertError(f"the model '{model}' lacks {error}") from error
    except (StrictDataclassError, TypeError, ValueError, RuntimeError) as error:
        raise HertError(f"the config.json of the model '{model}' has a wrong value: {error}") from error
    for layer in resnet.modules():
        if isinstance(layer, nn.ReLU):
            layer.inplace = True  # saves a copy of each feature map
    return resnet


def freeze(stages: nn.Module) -> None:
    """Fold each batch norm into its convolution, so that training changes neither of them."""
    layers: list[Any] = [layer for layer in stages.modules() if hasattr(layer, "normalization")]
    for layer in layers:
        layer.convolution = nn.utils.fuse_conv_bn_eval(layer.convolution.eval(), layer.normalization.eval())
        layer.normalization = nn.Identity()
    stages.requires_grad_(False)


def _rename_old_weights(network: nn.Module, weights: dict[str, Tensor], *_: object) -> None:
    """Release 0.2 stored the same tensors under shorter names."""
    shorter = {"layer.0": "first", "layer.1": "second", "normalization": "norm"}
    for name in network.state_dict():
        old = name.replace("embedder.", "").replace("layers.", "").replace("convolution.", "")
        for part, old_part in shorter.items():
            old = old.replace(part, old_part)
        if old in weights:
            weights[name] = weights.pop(old)
