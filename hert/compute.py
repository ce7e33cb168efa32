"""Where torch computes, and how it uses several cores without changing its results."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

import torch

from hert.errors import HertError
from hert.parallel import ordered_map
from hert.running.gpus import is_out_of_memory, notify, usable_cards

T = TypeVar("T")
R = TypeVar("R")

_limited: set[int] = set()  # the threads that are inside `one_thread`
_limiting = threading.Lock()


@contextmanager
def one_thread() -> Iterator[None]:
    """Run this thread's torch calls on one core, and leave the rest of the program as it was."""
    if (thread := threading.get_ident()) in _limited:
        yield
        return
    with _limiting:
        before = torch.get_num_threads()
        torch.set_num_threads(1)
        if before > 1:
            # That call also set the number that new threads start with. Another thread can put that
            # back without changing ours.
            restorer = threading.Thread(target=torch.set_num_threads, args=[before])
            restorer.start()
            restorer.join()
    _limited.add(thread)
    try:
        yield
    finally:
        _limited.remove(thread)
        torch.set_num_threads(before)


def has_bfloat16(device: torch.device) -> bool:
    """Whether it is a GPU that computes in bfloat16 natively. Older ones emulate it, slowly or not at all."""
    if device.type != "cuda":
        return False
    if not (native := torch.cuda.get_device_capability(device)[0] >= 8):
        notify("The GPU has no native bfloat16, so float32 is used")
    return native


@dataclass(frozen=True)
class Compute:
    """A device and a number of cores.

    torch's own threading splits sums by the thread count, which changes their rounding. So torch
    calls run inside `one_thread`, and cores are used by `map` over pieces of a fixed size.
    """

    device: torch.device
    threads: int = 1

    @classmethod
    def choose(cls, device: str = "auto", threads: int = 1) -> "Compute":
        """`auto` is the first GPU, if any. A GPU that torch cannot use is passed over, with the reason."""
        try:
            wanted = torch.device("cuda" if device == "auto" else device)
        except RuntimeError as error:
            raise HertError(f"the device must be auto, cpu, cuda or cuda:N, not '{device}'") from error
        if wanted.type != "cuda":
            return cls(wanted, threads)
        if device != "auto" and (wanted.index or 0) >= (count := torch.cuda.device_count()):
            raise HertError(f"device '{device}' was asked for, but torch finds {count or 'no'} GPU(s)")
        cards = [f"cuda:{card}" for card in usable_cards() if wanted.index in (None, card)]
        return cls(torch.device(cards[0] if cards else "cpu"), threads)

    def map(self, function: Callable[[T], R], pieces: Iterable[T]) -> Iterator[R]:
        """Results in order, with few pieces in flight. Set grad mode in `function`: it is per thread."""
        return ordered_map(one_thread()(function), pieces, self.threads if self.device.type == "cpu" else 1)

    def or_cpu(self, work: Callable[["Compute"], R]) -> R:
        """`work` on this device, and again on the CPU if the GPU's memory runs out."""
        try:
            return work(self)
        except RuntimeError as error:
            if self.device.type != "cuda" or not is_out_of_memory(error):
                raise
        notify("The GPU's memory ran out, so the CPU is used")
        torch.cuda.empty_cache()
        return work(Compute.choose("cpu", self.threads))
