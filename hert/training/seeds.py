"""Random numbers that repeat, without disturbing those of the caller."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

GENERATOR_LOCK = threading.RLock()  # all threads share torch's generator, so they take turns with it


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Layers built here depend on the seed alone. Build on the CPU, so that all devices start alike."""
    with GENERATOR_LOCK, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield
