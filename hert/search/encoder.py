"""A mesh -> its row of an index. Parts and queries take this one way."""

import threading
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from hert.backbones.hub import hash_weights
from hert.backbones.table import describe
from hert.errors import HertError
from hert.preprocessing.settings import THUMBNAIL_VIEW, PreprocessSettings, Up
from hert.running.cancelling import check_cancelled
from hert.running.workers import Failure, Workers
from hert.search.shapes import Arrays, Shape
from hert.search.spec import EmbeddingSpec

FileOrArrays = Path | tuple[np.ndarray, np.ndarray]  # vertices and faces


class Encoder:
    """Any thread may call it. A call renders in a worker and then embeds here, so it keeps one core busy."""

    def __init__(self, spec: EmbeddingSpec, workers: Workers, threads: int) -> None:
        spec.require_current()
        self._modalities = {backbone: describe(backbone).modality for backbone in spec.networks}
        wanted = set(self._modalities.values())
        self._shape = partial(_shape, spec.settings.up, spec.settings.preprocess, wanted)
        self._workers, self._cores = workers, threading.BoundedSemaphore(threads)
        # Starting a worker and loading the models take seconds each, so a second core does both at once.
        self._networks = ThreadPoolExecutor(1).submit(lambda: {b: _load(spec, b) for b in spec.networks})
        if threads == 1:
            self._networks.result()

    def encode(self, mesh: FileOrArrays, known: Arrays | None = None) -> list[Shape] | Failure:
        """The whole file, and then its distinct bodies. `known` may hold some of the whole's features."""
        with self._cores:
            arrays = self._workers.call(self._shape, mesh.absolute() if isinstance(mesh, Path) else mesh)
            if isinstance(arrays, Failure):
                return arrays
            return [shape_of(arrays, self.features(arrays, known or {}))]

    def features(self, shape: Mapping[str, np.ndarray], known: Arrays) -> Arrays:
        check_cancelled()
        return {
            backbone: known[backbone] if backbone in known else embed(shape[self._modalities[backbone]])
            for backbone, embed in self._networks.result().items()
        }


def shape_of(arrays: Mapping[str, np.ndarray], features: Arrays) -> Shape:
    """Objects that come without a mesh have no size or signature."""
    return Shape(
        features=features,
        thumbnail=arrays["views"][THUMBNAIL_VIEW],
        extents=arrays.get("extents", np.full(3, np.nan)),
        signature=arrays.get("signature"),
        share=arrays["share"].item() if "share" in arrays else 1.0,
        whole_signature=arrays.get("whole_signature"),
    )


def _shape(up: Up, settings: PreprocessSettings, wanted: Collection[str], given: FileOrArrays) -> Arrays:
    """Runs in a worker, so that Blender is loaded there alone."""
    from hert.preprocessing.isolation import isolate
    from hert.preprocessing.pose import pose
    from hert.preprocessing.reading import clean_mesh, read_mesh
    from hert.preprocessing.sample import arrays_of
    from hert.preprocessing.signature import signature

    whole = read_mesh(given) if isinstance(given, Path) else clean_mesh(*given)
    part = isolate(whole)
    arrays = arrays_of(part, up, settings, wanted)
    if part is not whole:
        arrays["share"] = np.array([part.area / whole.area], np.float32)
        arrays["whole_signature"] = signature(pose(whole, up).surface)
    return arrays


def _load(spec: EmbeddingSpec, backbone: str) -> Callable[[np.ndarray], np.ndarray]:
    from hert.backbones.embedding import embed, load_backbone
    from hert.compute import Compute

    model, compute = spec.settings.model_of(backbone), Compute.choose("cpu")
    if hash_weights(model) != spec.networks[backbone].weights:
        raise HertError(
            f"the weights of the model '{model}' are not those that the index was made with: "
            f"restore them, or run `hert index` again with --set {backbone}.model=NAME"
        )
    network = load_backbone(backbone, spec.settings.of_backbones, None, compute)
    return lambda shape: next(embed(network, [shape], compute))
