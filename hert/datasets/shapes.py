"""The views, points and voxels of a built data set, for torch."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import torch
from torch.utils.data import Dataset

from hert.errors import HertError
from hert.storage.built import BuiltSet
from hert.storage.entries import SPLITS
from hert.storage.rows import Rows


class ShapeDataset(Dataset[dict[str, Any]]):
    """The objects of `data/<set>`, or of one split, in order of id.

    An item holds a tensor for each of `arrays`, its `id`, and the numbers `coarse` and `fine`, which index
    `coarse_classes` and `fine_classes`. `fine` is -1 for query and target objects.
    """

    def __init__(
        self,
        folder: str | Path,
        split: Literal["train", "query", "target"] | None = None,
        arrays: Sequence[str] = ("views", "points", "voxels"),
    ) -> None:
        self._built, self._arrays = BuiltSet(Path(folder).absolute()), tuple(arrays)
        self._opened: dict[int, Rows] = {}
        if split not in (None, *SPLITS):
            raise HertError(f"split is '{split}', and must be train, query or target")
        if not set(arrays) <= set(self._rows().names):
            raise HertError(f"arrays must be a list of some of {', '.join(self._rows().names)}")
        entries = self._built.entries()
        self.coarse_classes = sorted({entry.coarse for entry in entries})
        self.fine_classes = sorted({entry.fine for entry in entries if entry.split == "train"})
        coarse = {name: number for number, name in enumerate(self.coarse_classes)}
        fine = {name: number for number, name in enumerate(self.fine_classes)}
        self._labels: list[dict[str, Any]] = [
            {"id": e.path, "coarse": coarse[e.coarse], "fine": fine[e.fine] if e.split == "train" else -1}
            for e in entries
            if split in (None, e.split)
        ]

    def __len__(self) -> int:
        return len(self._labels)

    def __getitem__(self, index: int) -> dict[str, Any]:
        labels, rows = self._labels[index], self._rows()
        return labels | {name: torch.tensor(rows.row(name, labels["id"])) for name in self._arrays}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_opened": {}}

    def _rows(self) -> Rows:
        """HDF5 handles do not pass between processes, so each DataLoader worker opens its own."""
        if os.getpid() not in self._opened:
            self._opened[os.getpid()] = self._built.shapes()
        return self._opened[os.getpid()]
