"""Any vision model that transformers can load."""

import json
from typing import Any

import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from hert.backbones.hub import model_file
from hert.errors import HertError


def pixel_statistics(model: str) -> tuple[Tensor, Tensor]:
    """The mean and deviation of each colour that the model was trained with, as 3 x 1 x 1, out of 255."""
    path = model_file(model, "preprocessor_config.json")
    try:
        config = json.loads(path.read_bytes())
        mean, deviation = (
            255 * torch.tensor(config[key]).view(-1, 1, 1) for key in ("image_mean", "image_std")
        )
    except (ValueError, KeyError) as error:
        raise HertError(f"{path} does not give image_mean and image_std") from error
    return mean.expand(3, 1, 1), deviation.expand(3, 1, 1)


class HubModel(nn.Module):
    def __init__(self, model: str, size: int) -> None:
        from transformers import AutoModel

        super().__init__()
        folder = model_file(model, "model.safetensors").parent
        try:
            self.network = AutoModel.from_pretrained(
                folder, use_safetensors=True, trust_remote_code=False, dtype=torch.float32
            )
        except (OSError, ValueError, SafetensorError) as error:
            raise HertError(f"transformers cannot load the model '{model}': {error}") from error
        config = getattr(self.network.config, "vision_config", self.network.config)
        if not hasattr(config, "num_channels"):
            raise HertError(f"'{model}' is not a vision model")
        # DINOv2 and convolutional networks take any size; the others only their own.
        self.size = size if config.model_type.startswith("dinov2") else getattr(config, "image_size", size)
        self.mean, self.deviation = (nn.Buffer(value.clone()) for value in pixel_statistics(model))

    def forward(self, images: Tensor) -> Tensor:
        """N x size x size grey levels -> N x d."""
        with torch.autocast("cuda", torch.float16, enabled=images.is_cuda):
            return self._embed((images[:, None] - self.mean) / self.deviation)

    def _embed(self, pixels: Tensor) -> Tensor:
        if hasattr(self.network, "get_image_features"):  # the image half of a model such as CLIP
            return self.network.get_image_features(pixel_values=pixels).pooler_output
        output: Any = self.network(pixel_values=pixels)
        # A ViT gives its class token, since most checkpoints have no weights for its pooling layer.
        if hasattr(getattr(self.network, "embeddings", None), "cls_token"):
            return output.last_hidden_state[:, 0]
        return output.pooler_output.flatten(1)
