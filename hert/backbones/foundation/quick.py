"""DINOv2 in eight bits on ONNX Runtime, converted once for each user and kept in their cache."""

import logging
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from PIL import Image

from hert.backbones.foundation.patches import tokens_of
from hert.backbones.hub import is_folder, is_plain_dino, require_weights
from hert.backbones.settings import FoundationSettings
from hert.backbones.table import BACKBONES
from hert.errors import HertError
from hert.storage.atomic import atomic
from hert.storage.cache import cache_folder
from hert.storage.digests import digest_of

CONVERSION = 1  # raise it when a change to conversion.py changes what it gives

_log = logging.getLogger("hert")


class QuickDino:
    """Any thread may call it, and each call uses one core."""

    def __init__(self, settings: FoundationSettings, converted: Mapping[str, np.ndarray]) -> None:
        os.putenv("ORT_DISABLE_TELEMETRY", "1")  # or the library would report to its makers
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self._layers = onnxruntime.InferenceSession(
            converted["layers"].tobytes(), options, ["CPUExecutionProvider"]
        )
        self._patches = converted["kernel"], converted["positions"], converted["regions"]
        self._settings, self._size = settings, int(converted["size"])

    def __call__(self, views: np.ndarray) -> np.ndarray:
        """V x size x size uint8 -> d, as `Foundation` gives it."""
        images = np.stack([self._resized(views[view]) for view in self._settings.chosen(len(views))])
        vectors = [
            self._layers.run(None, {"tokens": tokens[counts > 0], "counts": counts[counts > 0]})[0][0]
            for tokens, counts in zip(*tokens_of(np, images, *self._patches), strict=True)
        ]
        if not np.isfinite(vectors).all():
            raise HertError(f"the model '{self._settings.model}' returned NaN or infinite features")
        return np.mean(vectors, axis=0)

    def _resized(self, view: np.ndarray) -> np.ndarray:
        picture = Image.fromarray(view.astype(np.float32))
        return np.asarray(picture.resize((self._size, self._size), Image.Resampling.BILINEAR)).round()


def load_quick(settings: FoundationSettings, weights: str) -> QuickDino | None:
    """None for a model that is not a plain DINOv2."""
    key = digest_of(CONVERSION, BACKBONES["foundation"].version, weights, settings.size, settings.background)
    path = cache_folder() / "models" / f"{key}.npz"
    if is_folder(settings.model):  # its files may have changed, which those of the hub's revisions cannot
        require_weights("foundation", settings.model, weights)
    # The archive has checksums, so a damaged one is noticed and made again.
    with suppress(OSError, ValueError, EOFError, KeyError, BadZipFile), np.load(path) as converted:
        return QuickDino(settings, converted)
    require_weights("foundation", settings.model, weights)
    if not is_plain_dino(settings.model):
        return None

    from hert.backbones.foundation.conversion import convert

    _keep(path, arrays := convert(settings))
    return QuickDino(settings, arrays)


def _keep(path: Path, arrays: dict[str, np.ndarray]) -> None:
    try:
        with atomic(path) as partial, partial.open("wb") as file:
            np.savez(file, **arrays)
    except OSError as error:
        _log.warning(
            "The converted model cannot be kept (%s), so each start takes seconds longer. "
            "Set HERT_CACHE to a folder that you can write.",
            error,
        )
