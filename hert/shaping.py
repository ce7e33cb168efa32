"""Mesh files -> rows of views, points and voxels, in worker processes, for builds and indexes alike."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from hert.preprocessing.formats import suffix_of
from hert.preprocessing.settings import VERSION, PreprocessSettings, Up
from hert.running.workers import Failure, Workers
from hert.storage.digests import digest_of


@dataclass(frozen=True)
class Shaper:
    up: Up
    settings: PreprocessSettings
    device: str = "cpu"

    def key(self, name: str, content: str | None) -> str:
        """Of the row for a file with this hash. Of its name only the suffix counts: labels stay out."""
        return digest_of(VERSION, self.up, asdict(self.settings), suffix_of(name), content)

    def __call__(self, path: Path) -> dict[str, np.ndarray]:
        from hert.preprocessing.sample import preprocess  # Blender and Open3D load in the worker alone

        return preprocess(path, self.up, self.settings, self.device)

    def rows(self, paths: Iterable[Path], workers: Workers) -> Iterator[dict[str, np.ndarray] | str]:
        """For each file its arrays, or why it is rejected."""
        for result in workers.map(self, paths):
            yield result.cause if isinstance(result, Failure) else result
