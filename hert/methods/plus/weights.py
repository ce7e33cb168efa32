"""How much each modality counts."""

from collections.abc import Sequence

import torch
from torch import Tensor

MOST_OBJECTS = 1024
STEPS = 20


def modality_weights(points: Sequence[Tensor], fine: Tensor, coarse: Tensor) -> Tensor:
    """Weights under which the neighbours of training objects are of their own class."""
    rows = (fine >= 0).nonzero()[:MOST_OBJECTS, 0]
    own = rows[:, None] == torch.arange(len(fine), device=fine.device)
    same = (fine[rows, None] == fine) & ~own
    errors = []
    for x in points:
        best = (x[rows] @ x.T).masked_fill(own, -torch.inf).argmax(dim=1, keepdim=True)
        errors.append((~same.gather(1, best)).sum() + 1.0)
    weights = torch.stack(errors) ** -2
    return weights / weights.sum()
