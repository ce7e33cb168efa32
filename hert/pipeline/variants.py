"""The backbones and feature sets of a data set, once for each split that needs its own."""

from typing import NamedTuple

from hert.backbones.table import describe, members
from hert.pipeline.params import Dataset
from hert.running.plugins import plain_name

IMPORTED = "imported"  # the one feature set of a data set that is a features file


class Variant(NamedTuple):
    of: str  # a backbone or a feature set, as params.yaml names it
    split: int = 1

    @property
    def name(self) -> str:
        """Of its jobs and files."""
        return plain_name(self.of) + f".{split_name(self.split)}" * (self.split > 1)


def split_name(split: int) -> str:
    return f"split{split}"


def redraws_classes(dataset: Dataset) -> bool:
    """A features file's backbones may have trained on its seen classes, so by default those stay seen."""
    if dataset.catalog.redraw == "auto":
        return not (dataset.imported or dataset.catalog.seen_classes)
    return dataset.catalog.redraw == "classes"


def feature_sets(dataset: Dataset) -> dict[Variant, list[Variant]]:
    """Each feature set of each split, with its backbones. A trained one belongs to its seen classes."""

    def backbone(name: str, split: int) -> Variant:
        retrained = split > 1 and redraws_classes(dataset) and describe(name).trains(dataset.backbones)
        return Variant(name, split if retrained else 1)

    return {
        Variant(name, split): []
        if dataset.imported
        else [backbone(b, split) for b in members(name, dataset.backbones)]
        for name in ([IMPORTED] if dataset.imported else dataset.benchmark.feature_sets)
        for split in range(1, dataset.catalog.splits + 1)
    }


def backbones(dataset: Dataset) -> dict[str, Variant]:
    return {backbone.name: backbone for each in feature_sets(dataset).values() for backbone in each}
