"""A mesh -> its rows of an index. Parts and queries take this one way."""

import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from hert.backbones.frozen import load_frozen
from hert.backbones.table import describe, views_read
from hert.preprocessing.formats import format_of
from hert.preprocessing.settings import THUMBNAIL_VIEW, VIEWS
from hert.running.cancelling import check_cancelled
from hert.running.workers import Failure, Workers
from hert.search.encoding.describing import SOUND_PIECE, Describer, FileOrArrays, Piece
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
        describer = Describer(
            spec.settings.up, spec.settings.preprocess, set(self._modalities.values()), views
        )
        self._cores = threading.BoundedSemaphore(threads)
        self._pieces = _Pieces(describer, workers, spare_core=threads > 1)
        # A second core loads the models while the first worker starts.
        self._networks = ThreadPoolExecutor(1).submit(
            lambda: {name: load_frozen(name, settings, n.weights, gpu) for name, n in spec.networks.items()}
        )
        if threads == 1:
            self._networks.result()

    def encode(
        self, mesh: FileOrArrays, known: Arrays | None = None, bodies: bool = True, embed_bodies: bool = True
    ) -> list[Shape] | Failure:
        """The whole file, and then its distinct bodies. `known` may hold some of the whole's features."""
        shapes: list[Shape] = []
        with self._cores:
            for described in self._pieces.of(mesh, bodies, embed_bodies):
                if isinstance(described, Failure):
                    return described
                shape, inputs = described
                features = self.features(inputs, known if known and not shapes else {}) if inputs else {}
                shapes.append(replace(shape, features=features))
        return shapes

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
    shapes = []
    for described in _Pieces(Describer(spec.settings.up, spec.settings.preprocess), workers).of(mesh, bodies):
        if isinstance(described, Failure):
            return described
        shapes.append(described[0])
    return shapes


def shape_of(arrays: Mapping[str, np.ndarray], features: Arrays) -> Shape:
    """Of a row of a built data set. Objects that came without a mesh have no size or signature."""
    return Shape(
        features=features,
        thumbnail=arrays["views"][THUMBNAIL_VIEW],
        extents=arrays.get("extents", np.full(3, np.nan)),
        signature=arrays.get("signature"),
    )


class _Pieces:
    """A file is read in one call to a worker, and each piece is described in another.

    So each body has its own time limit, and its views can be dropped before the next are made. With a
    `spare_core`, a second worker loads Blender while the first loads Open CASCADE.
    """

    def __init__(self, describer: Describer, workers: Workers, spare_core: bool = False) -> None:
        self._describer, self._workers, self._spare_core = describer, workers, spare_core

    def of(
        self, mesh: FileOrArrays, bodies: bool, pose_bodies: bool = False
    ) -> Iterator[tuple[Shape, Arrays] | Failure]:
        """A body that cannot be rendered is only measured, and one that cannot be measured is left out."""
        given = mesh.absolute() if isinstance(mesh, Path) else mesh
        with ThreadPoolExecutor(1) as beside:
            spare_core, self._spare_core = self._spare_core, False
            if spare_core and isinstance(mesh, Path) and _is_cad(mesh):
                beside.submit(self._describe, SOUND_PIECE)
            pieces = self._workers.call(partial(self._describer.read, bodies=bodies), given)
        if isinstance(pieces, Failure):
            yield pieces
            return
        yield self._describe(pieces[0])
        for body in pieces[1:]:
            for posed in [True, False] if body.posed and pose_bodies else [False]:
                described = self._describe(replace(body, posed=posed))
                if not isinstance(described, Failure) or described.of_machine:
                    yield described
                    break

    def _describe(self, piece: Piece) -> tuple[Shape, Arrays] | Failure:
        return self._workers.call(self._describer.describe, piece, SOUND_PIECE)


def _is_cad(path: Path) -> bool:
    return bool((format := format_of(path.name)) and format.parser.startswith("cad."))
