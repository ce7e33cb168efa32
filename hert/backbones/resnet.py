"""A pretrained ResNet of basic blocks, for grey images. It spares each job the import of transformers."""

from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hert.backbones.hub import read_pretrained
from hert.backbones.winograd import Winograd
from hert.errors import HertError

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)
WINOGRAD_CHANNELS = 256
SUPPORTED = {"model_type": "resnet", "layer_type": "basic", "hidden_act": "relu"}


class Convolution(nn.Module):
    """A convolution and its batch norm."""

    def __init__(self, weights: dict[str, Tensor], name: str, stride: int = 1) -> None:
        super().__init__()
        self.stride = stride
        self.weight = nn.Parameter(
            weights[f"{name}.convolution.weight"].to(memory_format=torch.channels_last)
        )
        self.bias: Tensor | None
        self.register_buffer("bias", None)
        self.norm: nn.BatchNorm2d | None = nn.BatchNorm2d(len(self.weight))
        self.norm.load_state_dict(
            {key: weights[f"{name}.normalization.{key}"] for key in self.norm.state_dict()}
        )

    def freeze(self) -> None:
        """Fold the batch norm into the weights, which then train no more."""
        if (norm := self.norm) is not None:
            self.weight.requires_grad_(False)
            with torch.no_grad():
                scale = norm.weight * (norm.get_buffer("running_var") + norm.eps).rsqrt()
                self.weight.mul_(scale[:, None, None, None])
                self.bias, self.norm = norm.bias - norm.get_buffer("running_mean") * scale, None

    @cached_property
    def winograd(self) -> Winograd | None:
        suits = self.stride == 1 and self.weight.shape[2] == 3 and len(self.weight) >= WINOGRAD_CHANNELS
        return Winograd(self.weight, self.bias) if suits and self.bias is not None else None

    def convolve(self, x: Tensor) -> Tensor:
        if x.is_cpu and self.norm is None and self.winograd:
            return self.winograd(x)
        return F.conv2d(x, self.weight, self.bias, self.stride, padding=self.weight.shape[-1] // 2)

    def forward(self, x: Tensor) -> Tensor:
        x = self.convolve(x)
        return x if self.norm is None else self.norm(x)


class Stem(Convolution):
    """The first convolution, of stride 2, as it acts on grey values g in 0..1.

    Colour c would be (g - mean_c) / deviation_c, so two channels do for the three: g, and a 1 that
    marks the inside of the padding. Each 2 x 2 block of pixels then becomes 8 channels at stride 1,
    a shape that tensor cores take.
    """

    def __init__(self, weights: dict[str, Tensor], name: str) -> None:
        super().__init__(weights, name, stride=2)
        mean, deviation = torch.tensor(IMAGENET_MEAN), torch.tensor(IMAGENET_DEVIATION)
        self.colours = nn.Buffer(torch.stack([1 / deviation, -mean / deviation]), persistent=False)

    def convolve(self, grey: Tensor) -> Tensor:
        weight = (self.weight[:, None] * self.colours[:, :, None, None]).sum(2)
        height, width = grey.shape[2:]
        padded = F.pad(torch.cat([grey, torch.ones_like(grey)], 1), (4, 2 + width % 2, 4, 2 + height % 2))
        return F.conv2d(_blocks(padded), _blocks(F.pad(weight, (1, 0, 1, 0))), self.bias)

    def forward(self, grey: Tensor) -> Tensor:
        # The ReLU commutes with the maximum, and has a quarter of the values after it.
        return F.relu(F.max_pool2d(super().forward(grey), 3, 2, 1))


def _blocks(x: Tensor) -> Tensor:
    return F.pixel_unshuffle(x, 2).contiguous(memory_format=torch.channels_last)


class Block(nn.Module):
    def __init__(self, weights: dict[str, Tensor], name: str, stride: int) -> None:
        super().__init__()
        self.first = Convolution(weights, f"{name}.layer.0", stride)
        self.second = Convolution(weights, f"{name}.layer.1")
        projects = f"{name}.shortcut.convolution.weight" in weights
        self.shortcut = Convolution(weights, f"{name}.shortcut", stride) if projects else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return self.second(self.first(x).relu_()).add_(self.shortcut(x)).relu_()


def load_resnet(model: str) -> tuple[nn.Sequential, int]:
    """The stem followed by the stages, and how many channels the last gives."""
    config, weights = read_pretrained(model)
    if any(config.get(key) != value for key, value in SUPPORTED.items()):
        raise HertError(
            f"MVCNN needs a ResNet of basic blocks, such as microsoft/resnet-18; '{model}' is not one"
        )
    weights = {name.removeprefix("resnet."): values for name, values in weights.items()}
    try:
        trunk = nn.Sequential(Stem(weights, "embedder.embedder"))
        for stage, depth in enumerate(config["depths"]):
            stride = 2 if stage or config.get("downsample_in_first_stage") else 1
            blocks = (
                Block(weights, f"encoder.stages.{stage}.layers.{i}", 1 if i else stride) for i in range(depth)
            )
            trunk.append(nn.Sequential(*blocks))
        return trunk, config["hidden_sizes"][-1]
    except KeyError as error:
        raise HertError(f"the model '{model}' lacks {error}") from error
    except TypeError as error:
        raise HertError(f"the config.json of the model '{model}' has a wrong value: {error}") from error


def freeze(network: nn.Module) -> None:
    """Fix every ResNet convolution in the network as it stands."""
    for module in list(network.modules()):
        if isinstance(module, Convolution):
            module.freeze()
