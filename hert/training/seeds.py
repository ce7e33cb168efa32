"""Random numbers that repeat, without disturbing those of the caller."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Layers built here depend on the seed alone. Build on the CPU, so that all devices start alike."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield
