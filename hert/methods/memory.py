"""The memory bank of HGM2R and HERT."""

import torch
from torch import Tensor, nn


class Memory(nn.Module):
    """Rebuilds a vector from learned anchors: z = sum_j softmax_j(v . a_j) a_j."""

    def __init__(self, anchors: int, width: int) -> None:
        super().__init__()
        # Anchors start long. Short ones make the softmax flat, and the loss then pulls all vectors together.
        self.anchors = nn.Parameter(torch.randn(anchors, width))

    def forward(self, vectors: Tensor) -> Tensor:
        return (vectors @ self.anchors.T).softmax(dim=1) @ self.anchors
