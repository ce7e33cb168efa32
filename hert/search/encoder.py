"""A mesh -> its rows of an index. Parts and queries take this one way."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from hert.backbones.frozen import load_frozen
from hert.backbones.table import describe, views_read
from hert.preprocessing.settings import THUMBNAIL_VIEW, VIEWS
from hert.running.cancelling import check_cancelled
from hert.running.workers import Failure, Workers
from hert.search.describing import Described, Describer, FileOrArrays
from hert.search.shapes import Arrays, Shape
from hert.search.spec import EmbeddingSpec


class Encoder:
    """Any thread may call it. A call renders in a worker and then embeds here, so it keeps one core busy.

    With `gpu`, it embeds on a GPU if there is one, which takes seconds to start.
    """

    def __init__(self, spec: EmbeddingSpec, workers: Workers, threads: int, gpu: bool = False) -> None:
        spec.require_current()
        settings = spec.settings.of_backbones
        self._modalities = {backbone: describe(backbone).modality for backbone in spec.networks}
        views = {view for backbone in spec.networks for view in views_read(backbone, settings, VIEWS)}
        self._describer = Describer(
            spec.settings.up, spec.settings.preprocess, set(self._modalities.values()), views
        )
        self._workers, self._cores = workers, threading.BoundedSemaphore(threads)
        # A second core loads the models while the first worker starts.
        self._networks = ThreadPoolExecutor(1).submit(
            lambda: {name: load_frozen(name, settings, n.weights, gpu) for name, n in spec.networks.items()}
        )
        if threads == 1:
            self._networks.result()

    def encode(
        self, mesh: FileOrArrays, known: Arrays | None = None, bodies: bool = True
    ) -> list[Shape] | Failure:
        """The whole file, and then its distinct bodies. `known` may hold some of the whole's features."""
        with self._cores:
            return _shapes(self._describer, self._workers, mesh, bodies, self.features, known or {})

    def features(self, inputs: Mapping[str, np.ndarray], known: Arrays) -> Arrays:
        check_cancelled()
        return {
            backbone: known[backbone] if backbone in known else embed(inputs[self._modalities[backbone]])
            for backbone, embed in self._networks.result().items()
        }


def measure(
    spec: EmbeddingSpec, workers: Workers, mesh: FileOrArrays, bodies: bool = True
) -> list[Shape] | Failure:
    """As `Encoder.encode`, but without features and thumbnails, so it needs neither a model nor Blender."""
    describer = Describer(spec.settings.up, spec.settings.preprocess)
    return _shapes(describer, workers, mesh, bodies, lambda *_: {}, {})


def shape_of(arrays: Mapping[str, np.ndarray], features: Arrays) -> Shape:
    """Of a row of a built data set. Objects that came without a mesh have no size or signature."""
    return Shape(
        features=features,
        thumbnail=arrays["views"][THUMBNAIL_VIEW],
        extents=arrays.get("extents", np.full(3, np.nan)),
        signature=arrays.get("signature"),
    )


def _shapes(
    describer: Describer,
    workers: Workers,
    mesh: FileOrArrays,
    bodies: bool,
    features: Callable[[Arrays, Arrays], Arrays],
    known: Arrays,
) -> list[Shape] | Failure:
    """Each body has a call of its own, and so its own time limit, and its views are dropped after it.

    A body that cannot be rendered is still found as a copy. One that cannot even be measured is left out.
    """

    def embedded(described: Described, known: Arrays) -> Shape:
        return replace(
            described.shape, features=features(described.inputs, known) if described.inputs else {}
        )

    given = mesh.absolute() if isinstance(mesh, Path) else mesh
    if isinstance(whole := workers.call(partial(describer.file, bodies=bodies), given), Failure):
        return whole
    shapes = [embedded(whole, known)]
    for body in whole.bodies:
        for attempt in [body, replace(body, worth_embedding=False)][: 1 + body.worth_embedding]:
            if not isinstance(described := workers.call(describer.body, attempt), Failure):
                shapes.append(embedded(described, {}))
                break
            if described.of_machine:
                return described
    return shapes
