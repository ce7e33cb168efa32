"""Mesh file -> its row of an index. Parts and queries take this one way."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from hert.backbones.table import BACKBONES
from hert.errors import HertError
from hert.preprocessing.settings import THUMBNAIL_VIEW
from hert.running.workers import Failure, Workers
from hert.search.recipe import Recipe, hash_weights
from hert.storage.shards import Row

BACKBONE = "foundation"
_UNKNOWN = np.full(1, np.nan, np.float32)  # objects that come without a mesh have no size or signature


class Encoder:
    """Any thread may call it. A call renders in a worker and then embeds here, so it keeps one core busy."""

    def __init__(self, recipe: Recipe, workers: Workers, threads: int) -> None:
        recipe.require_current("shard")
        self._shaper, self._workers = recipe.shaper, workers
        self._cores = threading.BoundedSemaphore(threads)
        # Starting a worker and loading the model take seconds each, so a second core does both at once.
        self._network = ThreadPoolExecutor(1).submit(_load, recipe)
        if threads == 1:
            self._network.result()

    def encode(self, path: Path) -> Row | str:
        """The file's row, or why it has none."""
        with self._cores:
            shape = self._workers.call(self._shaper, path.absolute())
            return shape.cause if isinstance(shape, Failure) else row_of(shape, self.features(shape))

    def features(self, shape: Mapping[str, np.ndarray]) -> np.ndarray:
        return self._network.result()(shape[BACKBONES[BACKBONE].modality])


def row_of(shape: Mapping[str, np.ndarray], features: np.ndarray) -> Row:
    return {
        "features": features,
        "thumbnail": shape["views"][THUMBNAIL_VIEW],
        "extents": shape.get("extents", _UNKNOWN.repeat(3)),
        "signature": shape.get("signature", _UNKNOWN),
    }


def _load(recipe: Recipe) -> Callable[[np.ndarray], np.ndarray]:
    from hert.backbones.embedding import embed, load_backbone
    from hert.backbones.settings import BackboneSettings
    from hert.compute import Compute

    settings, compute = recipe.settings.foundation, Compute.choose("cpu")
    if hash_weights(settings.model) != recipe.weights:
        raise HertError(
            f"the weights of the model '{settings.model}' are not those that the index was made with: "
            "restore them, or run `hert index` again with --model"
        )
    network = load_backbone(BACKBONE, BackboneSettings(foundation=settings), None, compute)
    return lambda views: next(embed(network, [views], compute))
