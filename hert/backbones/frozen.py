"""The backbones of an index, each as a function from one object's array to its features.

The default ones run without torch, whose import takes longer than all the rest of a query.
"""

import shutil
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from threading import Lock

import numpy as np

from hert.backbones.hub import require_weights
from hert.backbones.settings import GEOMETRY_LENGTH, BackboneSettings

Embedder = Callable[[np.ndarray], np.ndarray]

GPU_TOOLS = ("nvidia-smi", "rocm-smi")  # they come with the drivers, so finding one spares asking torch


def load_frozen(name: str, settings: BackboneSettings, weights: str, gpu: bool) -> Embedder:
    """Any thread may call the result. `weights` is the hash that the backbone's model must have."""
    if name == "geometry":
        return lambda descriptor: descriptor * np.float32(GEOMETRY_LENGTH / np.linalg.norm(descriptor))
    gpu = gpu and _has_gpu()
    if name == "foundation" and not gpu:
        from hert.backbones.foundation.quick import load_quick

        if quick := load_quick(settings.foundation, weights):
            return quick

    from hert.backbones.embedding import embed, load_backbone
    from hert.compute import Compute

    require_weights(name, getattr(settings, name).model, weights)
    compute = Compute.choose("auto" if gpu else "cpu")
    network = load_backbone(name, settings, None, compute)
    if gpu:
        return Batched(lambda rows: embed(network, rows, compute))
    return lambda row: next(embed(network, [row], compute))


class Batched:
    """The rows that threads bring while one batch is computed make up the next."""

    def __init__(self, embed: Callable[[Sequence[np.ndarray]], Iterable[np.ndarray]]) -> None:
        self._embed, self._computing = embed, Lock()
        self._waiting: deque[tuple[np.ndarray, Future[np.ndarray]]] = deque()

    def __call__(self, row: np.ndarray) -> np.ndarray:
        own: Future[np.ndarray] = Future()
        self._waiting.append((row, own))
        with self._computing:
            if not own.done():
                rows, answers = zip(
                    *(self._waiting.popleft() for _ in range(len(self._waiting))), strict=True
                )
                try:
                    for answer, vector in zip(answers, list(self._embed(rows)), strict=True):
                        answer.set_result(vector)
                except BaseException as error:
                    for answer in answers:
                        answer.set_exception(error)
        return own.result()


def _has_gpu() -> bool:
    if not any(map(shutil.which, GPU_TOOLS)):
        return False
    from hert.running.gpus import usable_cards

    return bool(usable_cards())
