"""The best and worst queries, beside what they retrieved."""

from dataclasses import dataclass

import numpy as np

from hert.evaluation.names import AT_HEADLINE
from hert.evaluation.scoring import score
from hert.evaluation.similarity import Targets
from hert.preprocessing.settings import THUMBNAIL_VIEW
from hert.report.html import image_uri
from hert.storage.features import FeatureTable
from hert.storage.rows import Rows

QUERIES_SHOWN, RESULTS_SHOWN = 3, 8
THUMBNAIL_PIXELS = 128


@dataclass(frozen=True)
class Thumbnail:
    id: str
    fine: str
    image: str | None  # None where the data set has no views


@dataclass(frozen=True)
class Example:
    score: float
    relevant: int
    query: Thumbnail
    results: list[Thumbnail]


def best_and_worst(
    embedding: np.ndarray, table: FeatureTable, shapes: Rows | None
) -> dict[str, list[Example]]:
    """The best and the worst each show one query of a class at most, or one class would often fill them."""
    scores = score(embedding, table)
    headline, classes = scores.metrics[:, AT_HEADLINE], table.fine[scores.queries]
    targets = np.flatnonzero(table.split == "target")
    compared = Targets(embedding[targets])

    def thumbnail(row: int) -> Thumbnail:
        name = str(table.id[row])
        image = image_uri(shapes.row("views", name)[THUMBNAIL_VIEW], THUMBNAIL_PIXELS) if shapes else None
        return Thumbnail(name, str(table.fine[row]), image)

    def example(at: int) -> Example:
        row = scores.queries[at]
        nearest = np.argsort(-compared.cosine(embedding[[row]])[0], kind="stable")[:RESULTS_SHOWN]
        relevant = int((table.fine[targets] == classes[at]).sum())
        return Example(
            headline[at], relevant, thumbnail(row), [thumbnail(found) for found in targets[nearest]]
        )

    def first_of_classes(order: np.ndarray) -> list[Example]:
        _, firsts = np.unique(classes[order], return_index=True)
        return [example(at) for at in order[np.sort(firsts)[:QUERIES_SHOWN]]]

    return {
        "Best": first_of_classes(np.argsort(-headline, kind="stable")),
        "Worst": first_of_classes(np.argsort(headline, kind="stable")),
    }
