"""Mini-batch training."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from hert.backbones.optimisers import Optimiser, shuffled_batches
from hert.methods.training import refuse_divergence
from hert.progress import progress


def minimise(
    loss: Callable[[Tensor], Tensor],
    optimisers: Sequence[Optimiser],
    count: int,
    epochs: int,
    batch: int,
    label: str,
) -> list[float]:
    """`loss(rows)` is a mean over those of the `count` rows. Returns each epoch's mean loss."""
    device = optimisers[0].parameters[0].device
    totals = torch.zeros(epochs, device=device)
    for epoch in progress(range(epochs), label, epochs):
        for rows in shuffled_batches(count, batch, device):
            value = loss(rows)
            value.backward()
            for optimiser in optimisers:
                optimiser.step()
            totals[epoch] += value.detach() * len(rows)
    history = (totals / count).tolist()
    refuse_divergence(history, label)
    return history
