"""A data set that is a features file."""

from hert.datasets.catalog import Catalog
from hert.pipeline.steps.step import Step
from hert.storage.entries import Entry


def catalog_of_features(step: Step) -> Catalog:
    from hert.storage.features import read_features

    table = read_features(step.dataset.path)
    entries = [
        Entry(*map(str, row)) for row in zip(table.id, table.coarse, table.fine, table.split, strict=True)
    ]
    return Catalog(entries, "as in the features file", split_given=True)
