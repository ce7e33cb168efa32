"""The vision side of SigLIP and SigLIP 2 (Tschannen et al., 2025), from a checkpoint of transformers."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hert.backbones.foundation.generic import pixel_statistics
from hert.backbones.foundation.patches import WHITE
from hert.backbones.foundation.vit import Block, Blocks, Layout, Patches, affine, after_norm, linear
from hert.backbones.hub import read_config, read_pretrained
from hert.backbones.settings import SiglipSettings
from hert.errors import HertError

# A checkpoint's configuration leaves out the values that are transformers' defaults.
DEFAULTS = {"num_hidden_layers": 12, "num_attention_heads": 12, "layer_norm_eps": 1e-6}
REGISTERS = 1 / 12  # the share of the patches that is never merged


class SiglipVision(nn.Module):
    def __init__(self, settings: SiglipSettings) -> None:
        super().__init__()
        if read_config(settings.model).get("model_type") != "siglip":
            raise HertError(f"siglip.model: '{settings.model}' is not a SigLIP model of a fixed image size")
        whole, weights = read_pretrained(settings.model, "vision_model.")
        config = DEFAULTS | whole["vision_config"]
        self.heads, self.epsilon = config["num_attention_heads"], config["layer_norm_eps"]
        projection = affine(weights, "embeddings.patch_embedding")
        positions = weights["embeddings.position_embedding.weight"]
        self.patches = Patches(projection, positions, *pixel_statistics(settings.model))
        self.size = self.patches.size
        self.blocks = Blocks(
            self._block(weights, f"encoder.layers.{index}") for index in range(config["num_hidden_layers"])
        )
        self.gain, self.shift = map(nn.Buffer, affine(weights, "post_layernorm"))

        # The pooling head has one fixed query, so each of its heads scores a token by one dot product.
        maps, biases = (
            weights[f"head.attention.in_proj_{kind}"].unflatten(0, (3, self.heads, -1))
            for kind in ("weight", "bias")
        )
        query = maps[0] @ weights["head.probe"].flatten() + biases[0]
        self.scorers = nn.Buffer(torch.einsum("hc,hcd->dh", query, maps[1]) / query.shape[1] ** 0.5)
        self.values, self.value_bias = nn.Buffer(maps[2].clone()), nn.Buffer(biases[2].clone())
        self.mix = linear(*affine(weights, "head.attention.out_proj"))
        self.widen = after_norm(affine(weights, "head.layernorm"), affine(weights, "head.mlp.fc1"))
        self.narrow = linear(*affine(weights, "head.mlp.fc2"))

        regions = self.patches.regions.clone()
        self.patches.regions.zero_()
        if settings.background == "merge":
            self.patches.regions.copy_(regions * ~self._registers())

    def forward(self, images: Tensor) -> Tensor:
        """N x size x size grey levels -> N x d."""
        tokens, attention = self._encode(*self.blocks.start(*self.patches(images, "member")))
        pooled = torch.einsum("nhd,hcd->nhc", attention.mT @ tokens, self.values) + self.value_bias
        x = self.mix(pooled.flatten(1))
        widened = self.widen(F.layer_norm(x, x.shape[1:], eps=self.epsilon))
        return x + self.narrow(F.gelu(widened, approximate="tanh"))

    def _encode(self, x: Tensor, layout: Layout) -> tuple[Tensor, Tensor]:
        """Each image's final tokens, and the share of each pooling head's attention that they get."""
        for block in self.blocks.each:
            x = block(x, layout)
        tokens = F.layer_norm(x.float(), x.shape[1:], self.gain, self.shift, self.epsilon)[layout.rows]
        return tokens, (tokens @ self.scorers + layout.bias[..., None]).softmax(1)

    @torch.no_grad()
    def _registers(self) -> Tensor:
        """A mask of the patches to which the pooling head attends most in an empty view.

        The model gathers what it knows of an image in a few fixed patches, and fails if those are merged.
        """
        tokens, counts = self.patches(torch.full((1, self.size, self.size), float(WHITE)), "member")
        attention = self._encode(tokens[counts > 0], Layout.of(counts))[1][0].mean(1)
        return attention > attention.quantile(1 - REGISTERS)

    def _block(self, weights: dict[str, Tensor], name: str) -> Block:
        qkv = affine(weights, *(f"{name}.self_attn.{part}_proj" for part in "qkv"))
        layers = (
            after_norm(affine(weights, f"{name}.layer_norm1"), qkv),
            linear(*affine(weights, f"{name}.self_attn.out_proj")),
            after_norm(affine(weights, f"{name}.layer_norm2"), affine(weights, f"{name}.mlp.fc1")),
            linear(*affine(weights, f"{name}.mlp.fc2")),
        )
        return Block(layers, self.heads, self.epsilon, "tanh")
