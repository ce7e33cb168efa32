"""Where torch computes, and how it uses several cores without changing its results."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import torch

from hert.errors import HertError
from hert.parallel import ordered_map

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Compute:
    """A device and a number of cores.

    torch's own threading splits sums by the thread count, which changes their rounding. So each
    torch call runs on one thread, and cores are used by `map` over pieces of a fixed size.
    """

    device: torch.device
    threads: int = 1

    @classmethod
    def choose(cls, device: str = "auto", threads: int = 1) -> "Compute":
        """`auto` is CUDA where there is one, and otherwise the CPU."""
        if device == "auto":
            device = "cuda" if torch.cuda.is_available() else "cpu"
        if device.startswith("cuda") and not torch.cuda.is_available():
            raise HertError(f"device '{device}' was asked for, but torch finds no GPU")
        torch.set_num_threads(1)
        return cls(torch.device(device), threads)

    def map(self, function: Callable[[T], R], pieces: Iterable[T]) -> Iterator[R]:
        """Results in order, with few pieces in flight. Set grad mode in `function`: it is per thread."""

        def on_one_thread(piece: T) -> R:
            torch.set_num_threads(1)  # OpenMP keeps this number per thread
            return function(piece)

        return ordered_map(on_one_thread, pieces, self.threads if self.device.type == "cpu" else 1)
