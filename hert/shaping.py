"""Mesh file -> its views, points and voxels, and the key under which they are stored."""

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from hert.preprocessing.formats import suffix_of
from hert.preprocessing.settings import VERSION, PreprocessSettings, Up
from hert.storage.digests import digest_of


@dataclass(frozen=True)
class Shaper:
    up: Up
    settings: PreprocessSettings
    device: str = "cpu"
    version: int = VERSION  # an earlier one gives the keys of rows that an earlier release stored

    def key(self, name: str, content: str | None) -> str:
        """The key for a file with this hash. Of its name only the suffix counts, so renaming keeps it."""
        return digest_of(self.version, self.up, asdict(self.settings), suffix_of(name), content)

    def __call__(self, path: Path) -> dict[str, np.ndarray]:
        from hert.preprocessing.sample import preprocess  # Blender and Open3D load in the worker alone

        return preprocess(path, self.up, self.settings, self.device)
