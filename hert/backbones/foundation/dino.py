"""DINOv2 (Oquab et al., 2024), from a checkpoint of transformers."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hert.backbones.foundation.generic import pixel_statistics
from hert.backbones.foundation.vit import Block, Blocks, Patches, affine, after_norm, linear
from hert.backbones.hub import read_pretrained
from hert.backbones.settings import FoundationSettings


class Dino(nn.Module):
    def __init__(self, settings: FoundationSettings) -> None:
        super().__init__()
        config, weights = read_pretrained(settings.model)
        self.epsilon = config["layer_norm_eps"]
        positions = weights["embeddings.position_embeddings"][0]
        grid = positions[1:].T.unflatten(1, (config["image_size"] // config["patch_size"], -1))
        grid = F.interpolate(grid[None], round(settings.size / config["patch_size"]), mode="bicubic")[0]
        projection = affine(weights, "embeddings.patch_embeddings.projection")
        self.patches = Patches(projection, grid.flatten(1).T.contiguous(), *pixel_statistics(settings.model))
        self.patches.regions.mul_(settings.background == "merge")
        self.size = self.patches.size
        self.class_token = nn.Buffer(weights["embeddings.cls_token"][0] + positions[:1])
        self.blocks = Blocks(
            _block(config, weights, f"encoder.layer.{index}") for index in range(config["num_hidden_layers"])
        )
        self.gain, self.shift = map(nn.Buffer, affine(weights, "layernorm"))

    def forward(self, images: Tensor) -> Tensor:
        """N x size x size grey levels -> N x d."""
        tokens, counts = self.patches(images, "mean")
        tokens = torch.cat([self.class_token.expand(len(images), 1, -1), tokens], 1)
        x, layout = self.blocks.start(tokens, F.pad(counts, (1, 0), value=1))
        *earlier, last = self.blocks.each
        for block in earlier:
            x = block(x, layout)
        # Only the class token is returned, so the last layer finishes no other.
        x = last.finish(x[layout.rows[:, 0]], last.attend(x, layout)[:, 0])
        return F.layer_norm(x.float(), x.shape[1:], self.gain, self.shift, self.epsilon)


def _block(config: dict[str, Any], weights: dict[str, Tensor], name: str) -> Block:
    def scaled(part: str, scale: str) -> nn.Linear:
        (weight, bias), gain = affine(weights, f"{name}.{part}"), weights[f"{name}.{scale}.lambda1"]
        return linear(gain[:, None] * weight, gain * bias)

    qkv = affine(weights, *(f"{name}.attention.attention.{part}" for part in ("query", "key", "value")))
    layers = (
        after_norm(affine(weights, f"{name}.norm1"), qkv),
        scaled("attention.output.dense", "layer_scale1"),
        after_norm(affine(weights, f"{name}.norm2"), affine(weights, f"{name}.mlp.fc1")),
        scaled("mlp.fc2", "layer_scale2"),
    )
    return Block(layers, config["num_attention_heads"], config["layer_norm_eps"])
