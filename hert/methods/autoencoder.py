"""The multi-modal auto-encoder of HGM2R, which is also the first half of HERT's HRE."""

from collections.abc import Sequence
from itertools import combinations

import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from hert.methods.inputs import unit_scale


def dense(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, outputs), nn.Tanh())


class MultiModalAutoencoder(nn.Module):
    """Per modality: features -> head -> code -> the head rebuilt. The unified embedding is the mean code.

    All modalities are multiplied by one factor, which brings the largest to a root mean square of 1. That
    keeps inputs in the range where tanh works well, and keeps the modalities' sizes relative to each other.
    """

    def __init__(self, features: Sequence[Tensor], hidden: int, code: int) -> None:
        super().__init__()
        self.scale = min(unit_scale(values) for values in features)
        self.heads = nn.ModuleList(dense(values.shape[1], hidden) for values in features)
        self.encoders = nn.ModuleList(dense(hidden, code) for _ in features)
        self.decoders = nn.ModuleList(dense(code, hidden) for _ in features)

    def unify(self, features: Sequence[Tensor]) -> Tensor:
        return _mean(self._encode(features)[1])

    def forward(self, features: Sequence[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        """The unified embedding, the homology loss and the bi-reconstruction loss.

        homology = mean over pairs m < n of MSE(c_m, c_n)
        bi-reconstruction = mean over m of MSE(D_m(c_m), h_m) + MSE(D_m(c_(m-1)), h_m)
        A single modality has neither pairs nor the second term.
        """
        heads, codes = self._encode(features)
        pairs = [mse_loss(a, b) for a, b in combinations(codes, 2)]
        errors = [
            mse_loss(decoder(codes[source]), heads[m])
            for m, decoder in enumerate(self.decoders)
            for source in ([m, m - 1] if pairs else [m])
        ]
        homology = _mean(pairs) if pairs else errors[0].new_zeros(())
        return _mean(codes), homology, torch.stack(errors).sum() / len(codes)

    def _encode(self, features: Sequence[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        heads = [head(x * self.scale) for head, x in zip(self.heads, features, strict=True)]
        return heads, [encoder(head) for encoder, head in zip(self.encoders, heads, strict=True)]


def _mean(tensors: Sequence[Tensor]) -> Tensor:
    return sum(tensors[1:], tensors[0]) / len(tensors)
