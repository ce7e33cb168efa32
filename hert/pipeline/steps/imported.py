"""A data set that is a features file."""

from typing import TYPE_CHECKING

from hert.datasets.catalog import Catalog
from hert.datasets.redraw import redraw_split
from hert.pipeline.steps.step import Step
from hert.pipeline.variants import redraws_classes
from hert.storage.entries import Entry

if TYPE_CHECKING:
    from hert.storage.features import FeatureTable


def catalog_of_features(step: Step) -> Catalog:
    """The file's own split, unless `catalog.seed` asks for another."""
    from hert.evaluation.cautions import CLOSED_SET, closed_classes, require_open_set
    from hert.storage.features import read_features

    dataset, settings = step.dataset, step.dataset.catalog
    table = read_features(dataset.path)
    if not settings.closed_set:
        require_open_set(table, dataset.path, "set catalog.closed_set: true")
    entries = [
        Entry(*map(str, row)) for row in zip(table.id, table.coarse, table.fine, table.split, strict=True)
    ]
    notes = [CLOSED_SET] if closed_classes(table) else []
    if settings.seed:
        entries = redraw_split(entries, contents_of(table), settings, redraws_classes(dataset))
        notes.append(
            f"The split is not the file's own: it was drawn again with catalog.seed {settings.seed}."
        )
    return Catalog(entries, "as in the features file", split_given=True, notes=notes)


def contents_of(table: "FeatureTable") -> dict[str, str]:
    from hert.evaluation.twins import twin_numbers

    return dict(zip(table.id.tolist(), map(str, twin_numbers(table)), strict=True))
