"""DINOv2 (Oquab et al., 2024) for grey views that are mostly blank.

The blank patches of each region of a view become one token: their mean. It counts in attention for as
many patches as it stands for, since adding log(n) to a key's score equals repeating the key n times.
"""

from typing import Any, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hert.backbones.settings import FoundationSettings

WHITE = 255
REGIONS = 4  # a view is divided into this many regions along each side


class Dino(nn.Module):
    @staticmethod
    def can_run(config: dict[str, Any]) -> bool:
        plain = {
            "architectures": ["Dinov2Model"],
            "use_swiglu_ffn": False,
            "hidden_act": "gelu",
            "qkv_bias": True,
        }
        return all(config.get(key) == value for key, value in plain.items())

    def __init__(
        self,
        config: dict[str, Any],
        weights: dict[str, Tensor],
        mean: Tensor,
        deviation: Tensor,
        settings: FoundationSettings,
    ) -> None:
        super().__init__()
        self.patch: int = config["patch_size"]
        side = round(settings.size / self.patch)
        self.size = side * self.patch
        self.merge = settings.background == "merge"
        self.epsilon = config["layer_norm_eps"]

        # A grey view's three colours are equal, so their weights and normalisation fold into one channel.
        kernel = weights["embeddings.patch_embeddings.projection.weight"] / deviation
        bias = weights["embeddings.patch_embeddings.projection.bias"] - (kernel * mean).sum((1, 2, 3))
        self.project = linear(WHITE * kernel.sum(1).flatten(1), bias)

        positions = weights["embeddings.position_embeddings"][0]
        grid = positions[1:].T.unflatten(1, (config["image_size"] // self.patch, -1))
        self.positions = nn.Buffer(
            F.interpolate(grid[None], side, mode="bicubic")[0].flatten(1).T.contiguous()
        )
        self.class_token = nn.Buffer(weights["embeddings.cls_token"][0] + positions[:1])
        band = torch.arange(side) * REGIONS // side
        self.regions = nn.Buffer(F.one_hot((band[:, None] * REGIONS + band).flatten()).T.float())

        self.blocks = nn.ModuleList(
            Block(config, weights, f"encoder.layer.{index}") for index in range(config["num_hidden_layers"])
        )
        self.gain, self.shift = nn.Buffer(weights["layernorm.weight"]), nn.Buffer(weights["layernorm.bias"])

    def forward(self, images: Tensor) -> Tensor:
        """N x size x size grey levels -> N x d."""
        tokens, counts = self.tokenise(images)
        # Images keep different numbers of tokens. The linear layers take those of all images as one list,
        # and attention takes a padded row for each image. `rows` and `places` map between the two layouts.
        live = counts > 0
        lengths = live.sum(1)
        filled = torch.arange(int(lengths.max()), device=images.device) < lengths[:, None]
        places = filled.flatten().nonzero()[:, 0]
        rows = (filled.flatten().cumsum(0) - 1).view_as(filled)
        bias = torch.zeros_like(filled, dtype=counts.dtype).masked_scatter(filled, counts[live]).log()
        # A GPU stays in float16 throughout, since autocast would convert to float32 and back at every norm.
        dtype = torch.float16 if images.is_cuda else torch.float32
        x, bias, blocks = tokens[live].to(dtype), bias.to(dtype), cast(list[Block], list(self.blocks))
        if blocks[0].qkv.weight.dtype != dtype:
            self.blocks.to(dtype)
        with torch.autocast("cuda", enabled=False):
            for block in blocks[:-1]:
                x = block.finish(x, F.embedding(places, block.attend(x, rows, bias).flatten(0, 1)))
            # Only the class token is returned, so the last layer finishes no other.
            x = blocks[-1].finish(x[rows[:, 0]], blocks[-1].attend(x, rows, bias)[:, 0])
        return F.layer_norm(x.float(), x.shape[1:], self.gain, self.shift, self.epsilon)

    def tokenise(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The class token, the patches and the regions, and how many patches each of them stands for."""
        patches = images.unfold(1, self.patch, self.patch).unfold(2, self.patch, self.patch)
        patches = patches.flatten(3).flatten(1, 2)
        blank = ((patches.amin(2) == WHITE) & self.merge).float()
        tokens = self.project(patches / WHITE) + self.positions
        members = self.regions * blank[:, None]
        sizes = members.sum(2)
        merged = members / sizes.clamp(min=1)[..., None] @ tokens
        return (
            torch.cat([self.class_token.expand(len(images), 1, -1), tokens, merged], 1),
            F.pad(torch.cat([1 - blank, sizes], 1), (1, 0), value=1),
        )


class Block(nn.Module):
    """One layer, with the gains of its norms and its layer scales folded into the linear maps."""

    def __init__(self, config: dict[str, Any], weights: dict[str, Tensor], name: str) -> None:
        super().__init__()
        self.heads, self.epsilon = config["num_attention_heads"], config["layer_norm_eps"]

        def after_norm(norm: str, *parts: str) -> nn.Linear:
            weight, bias = (
                torch.cat([weights[f"{name}.{p}.{kind}"] for p in parts]) for kind in ("weight", "bias")
            )
            return linear(
                weight * weights[f"{name}.{norm}.weight"], bias + weight @ weights[f"{name}.{norm}.bias"]
            )

        def before_scale(part: str, scale: str) -> nn.Linear:
            gain = weights[f"{name}.{scale}.lambda1"]
            return linear(
                gain[:, None] * weights[f"{name}.{part}.weight"], gain * weights[f"{name}.{part}.bias"]
            )

        self.qkv = after_norm("norm1", *(f"attention.attention.{part}" for part in ("query", "key", "value")))
        self.mix = before_scale("attention.output.dense", "layer_scale1")
        self.widen = after_norm("norm2", "mlp.fc1")
        self.narrow = before_scale("mlp.fc2", "layer_scale2")

    def attend(self, x: Tensor, rows: Tensor, bias: Tensor) -> Tensor:
        """`rows` lays the list of tokens out by image, padded, and the result is in that layout."""
        qkv = self.qkv(F.layer_norm(x, x.shape[1:], eps=self.epsilon))
        query, key, value = F.embedding(rows, qkv).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        return (
            F.scaled_dot_product_attention(query, key, value, bias[:, None, None]).transpose(1, 2).flatten(2)
        )

    def finish(self, x: Tensor, attended: Tensor) -> Tensor:
        x = x + self.mix(attended)
        return x + self.narrow(F.gelu(self.widen(F.layer_norm(x, x.shape[1:], eps=self.epsilon))))


def linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], weight.shape[0], device="meta")
    layer.weight, layer.bias = nn.Parameter(weight), nn.Parameter(bias)
    return layer
