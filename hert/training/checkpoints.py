"""Letting a long training loop resume where it was killed."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from torch import Tensor

from hert.progress import SECONDS_BETWEEN_SAVES, progress
from hert.storage.weights import read_weights, write_weights
from hert.training.seeds import GENERATOR_LOCK


def resumable(rounds: int, state: Sequence[Tensor], checkpoint: Path | None, label: str) -> Iterator[int]:
    """The epochs or steps still to run. `state` is every tensor that they change, and is restored in place.

    The caller must choose a `checkpoint` path that no run with other settings or inputs uses. A loop that was
    long enough to save once also saves at its end, since the rest of its job may yet be interrupted.
    """
    done = 0
    if checkpoint and checkpoint.exists():
        saved = read_weights(checkpoint)
        for place, tensor in enumerate(state):
            tensor.detach().copy_(saved[str(place)])
        with GENERATOR_LOCK:
            torch.set_rng_state(saved["random"])
        done = int(saved["done"])
    saved_at = time.monotonic()
    for number in progress(range(done, rounds), label, rounds - done):
        yield number
        due = time.monotonic() - saved_at >= SECONDS_BETWEEN_SAVES
        if checkpoint and (due or (number + 1 == rounds and checkpoint.exists())):
            # Copies, since safetensors refuses tensors that share memory, as tied weights do.
            tensors = {str(place): tensor.clone() for place, tensor in enumerate(state)}
            write_weights(
                checkpoint, tensors | {"random": torch.get_rng_state(), "done": torch.tensor(number + 1)}
            )
            saved_at = time.monotonic()
