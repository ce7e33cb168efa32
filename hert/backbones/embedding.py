"""Running a backbone over objects."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from hert.backbones.resnet import freeze
from hert.backbones.settings import BackboneSettings
from hert.backbones.table import build, describe
from hert.compute import Compute
from hert.errors import HertError
from hert.storage.weights import read_weights

GPU_BATCH = 128


def load_backbone(name: str, settings: BackboneSettings, weights: Path | None, compute: Compute) -> nn.Module:
    """`weights` is what `train` wrote, or None for a backbone that does not train."""
    if weights is None and describe(name).trains(settings):
        raise HertError(f"{name} has to be trained before it can embed")
    model = build(name, settings)
    if weights is not None:
        try:
            model.load_state_dict(read_weights(weights))
        except RuntimeError as error:
            raise HertError(f"{weights} does not hold the weights of {name} with these settings") from error
    freeze(model)
    return model.requires_grad_(False).eval().to(compute.device)


def embed(model: nn.Module, rows: Iterable[np.ndarray], compute: Compute) -> Iterator[np.ndarray]:
    """A float32 vector for each object, in order. On the CPU none depends on the objects around it."""
    if compute.device.type == "cuda":
        return _embed_in_batches(model, iter(rows), compute.device)

    @torch.inference_mode()
    def embed_one(row: np.ndarray) -> np.ndarray:
        return model(torch.tensor(row[None], device=compute.device))[0].float().cpu().numpy()

    return compute.map(embed_one, rows)


def _embed_in_batches(
    model: nn.Module, rows: Iterator[np.ndarray], device: torch.device
) -> Iterator[np.ndarray]:
    """While the GPU computes a batch, the next is read and uploaded and the last is handed out."""
    uploads = torch.cuda.Stream(device)

    def upload() -> Tensor | None:
        if (first := next(rows, None)) is None:
            return None
        pinned = torch.empty(GPU_BATCH, *first.shape, dtype=torch.tensor(first[:0]).dtype, pin_memory=True)
        staging = pinned.numpy()
        for place, row in enumerate(chain([first], islice(rows, GPU_BATCH - 1))):
            staging[place] = row  # as each comes, so that the threads that read them never wait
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
                features = model(batch).float().to("cpu", non_blocking=True)
            done = computing.record_event()
            last_done.synchronize()
            yield from last.numpy().copy()
            last, last_done = features, done
    last_done.synchronize()
    yield from last.numpy().copy()
