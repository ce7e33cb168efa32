"""Mini-batch training."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import torch
from torch import Tensor

from hert.methods.training import refuse_divergence
from hert.training.checkpoints import resumable
from hert.training.optimisers import Optimiser, shuffled_batches
from hert.training.precision import cpu_bfloat16


def minimise(
    loss: Callable[[Tensor], Tensor],
    optimisers: Sequence[Optimiser],
    count: int,
    epochs: int,
    batch: int,
    label: str,
    checkpoint: Path | None,
    buffers: Iterable[Tensor] = (),
) -> list[float]:
    """`loss(rows)` is a mean over those of the `count` rows. Returns each epoch's mean loss."""
    device = optimisers[0].parameters[0].device
    totals = torch.zeros(epochs, device=device)
    state = [totals, *buffers, *(tensor for optimiser in optimisers for tensor in optimiser.state())]
    for epoch in resumable(epochs, state, checkpoint, label):
        for rows in shuffled_batches(count, batch, device):
            with cpu_bfloat16():
                value = loss(rows)
            value.backward()
            for optimiser in optimisers:
                optimiser.step()
            totals[epoch] += value.detach() * len(rows)
    history = (totals / count).tolist()
    refuse_divergence(history, label)
    return history
