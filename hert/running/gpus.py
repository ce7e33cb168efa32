"""Which GPUs torch can use, and giving each job a card of its own."""

import getpass
import re
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO

import torch

from hert.storage.locks import try_lock


@cache
def notify(line: str) -> None:
    """Print the line, once in a process."""
    print(line, file=sys.stderr, flush=True)


def usable_cards() -> list[int]:
    """The indices of the cards that this build of torch can compute on. Of any other, one line says why."""
    # torch's warnings take many lines, so they are caught and put briefly.
    with warnings.catch_warnings(record=True, action="always") as warned:
        try:
            # Cards are counted without starting CUDA, so a driver that is too old fails only when asked more.
            capabilities = [torch.cuda.get_device_capability(i) for i in range(torch.cuda.device_count())]
            fault = str(warned[-1].message) if warned and not capabilities else ""
        except Exception as error:  # starting CUDA raises several unrelated types
            capabilities, fault = [], str(error)
    if cause := re.split(r"\.\s|\n", fault)[0]:
        notify(f"CUDA does not start, so the CPU is used: {cause}")
    usable = [card for card, capability in enumerate(capabilities) if _has_kernels(*capability)]
    for card, (major, minor) in enumerate(capabilities):
        if card not in usable:
            name, instead = torch.cuda.get_device_name(card), "another GPU" if usable else "the CPU"
            notify(
                f"torch {torch.__version__} has no kernels for GPU {card} ({name}, compute capability "
                f"{major}.{minor}), so {instead} is used"
            )
    return usable


def _has_kernels(major: int, minor: int) -> bool:
    """Code for sm_XY runs on cards from X.Y to X.9, and code for compute_XY on all from X.Y upwards."""
    built = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    return not built or any(  # a build for AMD cards lists no such names
        (int(x), int(y)) <= (major, minor) and (kind == "compute" or int(x) == major) for kind, x, y in built
    )


def is_out_of_memory(error: RuntimeError) -> bool:
    """Only torch's allocator has an error type for it. CUDA, cuBLAS and cuDNN say it in their messages."""
    return isinstance(error, torch.OutOfMemoryError) or bool(re.search("out of memory|_ALLOC", str(error)))


@contextmanager
def claim_gpu() -> Iterator[int | None]:
    """Yield the index of a card that no other hert job on this machine is using, or None if none is usable.

    Locks are named by the card's UUID, as a scheduler shows every job its own card under index 0.
    """
    uuids = {card: torch.cuda.get_device_properties(card).uuid for card in usable_cards()}
    with ExitStack() as opened:
        locks = {card: opened.enter_context(_open_lock(f"hert-gpu-{uuid}")) for card, uuid in uuids.items()}
        while (free := next((card for card in locks if try_lock(locks[card])), None)) is None and locks:
            notify("Waiting for a free GPU")
            time.sleep(0.2)
        yield free


def _open_lock(name: str) -> IO[str]:
    """A file that all users can read, whatever the umask of its maker. Reading is enough to lock it."""
    path = Path(tempfile.gettempdir(), f"{name}.lock")
    with suppress(FileExistsError):
        path.touch(exist_ok=False)
        path.chmod(0o644)
    try:
        return path.open(encoding="utf-8")
    except PermissionError:
        notify(f"{path} is private to another user, so their jobs and yours may share the GPU")
        return path.with_name(f"{name}-{getpass.getuser()}.lock").open("a", encoding="utf-8")
