"""Letting a long training loop resume where it was killed."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from torch import Tensor

from hert.backbones.weights import read_weights, write_weights
from hert.progress import progress

SECONDS_BETWEEN_CHECKPOINTS = 30


def resumable(epochs: int, state: Sequence[Tensor], checkpoint: Path | None, label: str) -> Iterator[int]:
    """The epochs that are still to run. `state` is every tensor that they change, which is restored in place.

    A loop that saved once also saves its end, since the rest of its fit may yet be interrupted.
    """
    done = 0
    if checkpoint and checkpoint.exists():
        saved = read_weights(checkpoint)
        for place, tensor in enumerate(state):
            tensor.detach().copy_(saved[str(place)])
        torch.set_rng_state(saved["random"])
        done = int(saved["epochs"])
    saved_at = time.monotonic()
    for epoch in progress(range(done, epochs), label, epochs - done):
        yield epoch
        due = time.monotonic() - saved_at >= SECONDS_BETWEEN_CHECKPOINTS
        if checkpoint and (due or (epoch + 1 == epochs and checkpoint.exists())):
            tensors = {str(place): tensor for place, tensor in enumerate(state)}
            write_weights(
                checkpoint, tensors | {"random": torch.get_rng_state(), "epochs": torch.tensor(epoch + 1)}
            )
            saved_at = time.monotonic()
