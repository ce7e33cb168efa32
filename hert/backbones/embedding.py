"""Running a backbone over objects."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from hert.backbones.network import features_of, name_of
from hert.backbones.settings import BackboneSettings
from hert.backbones.table import build, describe
from hert.compute import Compute, one_thread
from hert.errors import HertError
from hert.running.gpus import is_out_of_memory, notify
from hert.storage.weights import read_weights
from hert.training.seeds import seeded

GPU_BATCH = 128  # objects at most
GPU_BYTES_PER_OBJECT = 64 * 2**20  # a little more than our backbones need at their default sizes


@one_thread()
def load_backbone(name: str, settings: BackboneSettings, weights: Path | None, compute: Compute) -> nn.Module:
    """`weights` is what `train` wrote, or None for a backbone that does not train."""
    if weights is None and describe(name).trains(settings):
        raise HertError(f"{name} has to be trained before it can embed")
    with seeded(settings.seed):  # a user's backbone may keep its random first weights
        model = build(name, settings)
    if weights is not None:
        try:
            model.load_state_dict(read_weights(weights))
        except RuntimeError as error:
            raise HertError(f"{weights} does not hold the weights of {name} with these settings") from error
    return compute.or_cpu(lambda compute: model.requires_grad_(False).eval().to(compute.device))


def embed(model: nn.Module, rows: Iterable[np.ndarray], compute: Compute) -> Iterator[np.ndarray]:
    """A float32 vector for each object, in order. On the CPU none depends on the objects around it."""
    on_device = _embed_on_gpu if compute.device.type == "cuda" else _embed_on_cpu
    width = None
    for vector in on_device(model, iter(rows), compute):
        if not np.isfinite(vector).all():
            raise HertError(f"the backbone '{name_of(model)}' returned NaN or infinite features")
        if len(vector) != (width := width or len(vector)):
            raise HertError(
                f"the backbone '{name_of(model)}' returned {width} features for one object "
                f"and {len(vector)} for another"
            )
        yield vector


def _embed_on_cpu(model: nn.Module, rows: Iterator[np.ndarray], compute: Compute) -> Iterator[np.ndarray]:
    @torch.inference_mode()
    def embed_one(row: np.ndarray) -> np.ndarray:
        return features_of(model, torch.tensor(row[None], device=compute.device))[0].cpu().numpy()

    return compute.map(embed_one, rows)


def _embed_on_gpu(model: nn.Module, rows: Iterator[np.ndarray], compute: Compute) -> Iterator[np.ndarray]:
    """The batch starts at what the card's free memory suggests, and is halved whenever that runs out."""
    unanswered: deque[np.ndarray] = deque()  # read, but with no vector yet: a new attempt starts with them

    def remaining() -> Iterator[np.ndarray]:
        yield from list(unanswered)
        for row in rows:
            unanswered.append(row)
            yield row

    size = GPU_BATCH
    while size:
        try:
            size = min(size, torch.cuda.mem_get_info(compute.device)[0] // GPU_BYTES_PER_OBJECT or 1)
            for vector in _embed_in_batches(model, remaining(), compute.device, size):
                unanswered.popleft()
                yield vector
            return
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
        notify("The GPU's memory ran out, so the batch is made smaller")
        torch.cuda.empty_cache()
        size //= 2
    notify("Not even one object fits the GPU's memory, so the CPU is used")
    yield from _embed_on_cpu(model.cpu(), chain(unanswered, rows), Compute.choose("cpu", compute.threads))


def _embed_in_batches(
    model: nn.Module, rows: Iterator[np.ndarray], device: torch.device, size: int
) -> Iterator[np.ndarray]:
    """While the GPU computes one batch, the next is read and uploaded, and the one before is handed out."""
    model.to(device)
    uploads = torch.cuda.Stream(device)

    def upload() -> Tensor | None:
        if (first := next(rows, None)) is None:
            return None
        pinned = torch.empty(size, *first.shape, dtype=torch.tensor(first[:0]).dtype, pin_memory=True)
        staging = pinned.numpy()
        for place, row in enumerate(chain([first], islice(rows, size - 1))):
            staging[place] = row  # copied one by one, so that the threads that read rows are kept busy
        with torch.cuda.stream(uploads):
            return pinned[: place + 1].to(device)

    computing = torch.cuda.current_stream(device)
    last, last_done = torch.empty(0), computing.record_event()
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(upload)
        while (batch := coming.result()) is not None:
            coming = reader.submit(upload)
            batch.record_stream(computing)
            with torch.inference_mode():
                features = features_of(model, batch).to("cpu", non_blocking=True)
            done = computing.record_event()
            last_done.synchronize()
            yield from last.numpy().copy()
            last, last_done = features, done
    last_done.synchronize()
    yield from last.numpy().copy()
