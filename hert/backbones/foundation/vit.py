"""A vision transformer whose tokens may each stand for several patches: see patches.py."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hert.backbones.foundation.patches import WHITE, tokens_of
from hert.training.precision import cpu_has_bfloat16

REGIONS = 4  # a view is divided into this many regions along each side

Affine = tuple[Tensor, Tensor]  # a weight and a bias

_converting = threading.Lock()


def fastest_type(device: torch.device) -> torch.dtype:
    """For matrix products."""
    if device.type == "cuda":
        return torch.float16
    return torch.bfloat16 if cpu_has_bfloat16() else torch.float32


def affine(weights: dict[str, Tensor], *names: str) -> Affine:
    """Of one layer, or of several side by side."""
    weight, bias = (torch.cat([weights[f"{name}.{kind}"] for name in names]) for kind in ("weight", "bias"))
    return weight, bias


def linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], weight.shape[0], device="meta")
    layer.weight, layer.bias = nn.Parameter(weight), nn.Parameter(bias)
    return layer


def after_norm(norm: Affine, layer: Affine) -> nn.Linear:
    """The layer with the gain and shift of the norm before it folded in."""
    return linear(layer[0] * norm[0], layer[1] + layer[0] @ norm[1])


class Patches(nn.Module):
    """Cuts views into tokens. `positions` has a row for each patch of a view."""

    def __init__(self, projection: Affine, positions: Tensor, mean: Tensor, deviation: Tensor) -> None:
        super().__init__()
        side = round(len(positions) ** 0.5)
        self.size = side * projection[0].shape[-1]
        # A grey view's three colours are equal, so their weights and normalisation fold into one channel.
        kernel = projection[0] / deviation
        self.kernel = nn.Buffer(WHITE * kernel.sum(1).permute(1, 2, 0).contiguous())
        self.bias = nn.Buffer(projection[1] - (kernel * mean).sum((1, 2, 3)))
        self.positions = nn.Buffer(positions)
        band = torch.arange(side) * REGIONS // side
        self.regions = nn.Buffer(F.one_hot((band[:, None] * REGIONS + band).flatten()).T.float())

    def forward(self, images: Tensor, stand_in: Literal["mean", "member"]) -> tuple[Tensor, Tensor]:
        """A region's token is the mean of its blank patches, or the one that is most like that mean."""
        arrays = images.float(), self.kernel, self.positions + self.bias, self.regions
        return tokens_of(torch, *arrays, self._member) if stand_in == "member" else tokens_of(torch, *arrays)

    def _member(self, shares: Tensor) -> Tensor:
        # Two members are equally near their mean, so a slight slope decides, not rounding.
        slope = torch.linspace(1, 1.1, len(self.positions), device=shares.device)
        distances = slope * torch.cdist(shares @ self.positions, self.positions[None])
        return F.one_hot(distances.masked_fill(shares == 0, torch.inf).argmin(2), len(slope)).float()


@dataclass(frozen=True)
class Layout:
    """Images keep different numbers of tokens.

    The linear layers take those of all images as one list, and attention takes a padded row for each image.
    """

    rows: Tensor  # images x longest: the place in the list of each entry
    places: Tensor  # for each token of the list, its place among the flattened rows
    bias: Tensor  # images x longest: the logarithm of each token's count, and -inf for padding

    @classmethod
    def of(cls, counts: Tensor) -> Self:
        live = counts > 0
        lengths = live.sum(1)
        filled = torch.arange(int(lengths.max()), device=counts.device) < lengths[:, None]
        bias = torch.zeros_like(filled, dtype=counts.dtype).masked_scatter(filled, counts[live]).log()
        return cls((filled.flatten().cumsum(0) - 1).view_as(filled), filled.flatten().nonzero()[:, 0], bias)


class Block(nn.Module):
    """One layer. Its norms have no gains of their own: see `after_norm`."""

    def __init__(self, layers: Sequence[nn.Linear], heads: int, epsilon: float, gelu: str = "none") -> None:
        super().__init__()
        self.qkv, self.mix, self.widen, self.narrow = layers
        self.heads, self.epsilon, self.gelu = heads, epsilon, gelu

    def forward(self, x: Tensor, layout: Layout) -> Tensor:
        return self.finish(x, F.embedding(layout.places, self.attend(x, layout).flatten(0, 1)))

    def attend(self, x: Tensor, layout: Layout) -> Tensor:
        """The result has a padded row for each image."""
        qkv = F.embedding(layout.rows, self.qkv(self._normed(x)))
        query, key, value = qkv.unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        bias = layout.bias[:, None, None].to(qkv.dtype)
        return F.scaled_dot_product_attention(query, key, value, bias).transpose(1, 2).flatten(2)

    def finish(self, x: Tensor, attended: Tensor) -> Tensor:
        x = x + self.mix(attended)
        return x + self.narrow(F.gelu(self.widen(self._normed(x)), approximate=self.gelu))

    def _normed(self, x: Tensor) -> Tensor:
        return F.layer_norm(x, x.shape[1:], eps=self.epsilon).to(self.qkv.weight.dtype)


class Blocks(nn.Module):
    def __init__(self, blocks: Iterable[Block]) -> None:
        super().__init__()
        self.each = list(blocks)
        self.registered = nn.ModuleList(self.each)

    def start(self, tokens: Tensor, counts: Tensor) -> tuple[Tensor, Layout]:
        """The list of tokens and its layout, with the layers made ready for the device.

        On the CPU the tokens stay in float32, since bfloat16 has too few digits to add up all the layers.
        """
        with _converting:
            if self.each[0].qkv.weight.dtype != (dtype := fastest_type(tokens.device)):
                self.to(dtype)
        live = tokens[counts > 0]
        return live.half() if live.is_cuda else live, Layout.of(counts)
