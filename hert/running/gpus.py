"""Giving each GPU job a card of its own."""

import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import torch

from hert.storage.locks import try_lock


@contextmanager
def claim_gpu() -> Iterator[int | None]:
    """Yield the index of a card that no other hert job on this machine is using, or None if there is no GPU.

    Locks are named by the card's UUID, as a scheduler shows every job its own card under index 0.
    """
    uuids = [torch.cuda.get_device_properties(index).uuid for index in range(torch.cuda.device_count())]
    if not uuids:
        yield None
        return
    with ExitStack() as opened:
        locks = [opened.enter_context(os.fdopen(_open_lock(f"hert-gpu-{uuid}.lock"))) for uuid in uuids]
        waited = False
        while (card := next((index for index, lock in enumerate(locks) if try_lock(lock)), None)) is None:
            if not waited:
                print("Waiting for a free GPU", file=sys.stderr, flush=True)
            waited = True
            time.sleep(0.2)
        yield card


def _open_lock(name: str) -> int:
    """Read-only, which is enough for a lock and works on a file that another user made."""
    path = Path(tempfile.gettempdir(), name)
    return os.open(path, os.O_RDONLY | (0 if path.exists() else os.O_CREAT), 0o444)
