"""The best and worst queries, beside what they retrieved."""

from dataclasses import dataclass

import numpy as np

from hert.evaluation.comparison import Comparison
from hert.evaluation.names import AT_HEADLINE, HEADLINE
from hert.evaluation.similarity import Targets
from hert.preprocessing.settings import THUMBNAIL_VIEW
from hert.report.drawing import LINE, MARGIN, WIDTH, Drawing
from hert.report.html import image_uri
from hert.storage.features import FeatureTable
from hert.storage.rows import Rows

QUERIES_SHOWN, RESULTS_SHOWN, RESULTS_IN_FIGURE = 3, 8, 5
FIGURE_PIXELS = 160  # of a thumbnail, which is 300 dots an inch


@dataclass(frozen=True)
class Thumbnail:
    id: str
    fine: str
    image: np.ndarray | None  # None where the data set has no views


@dataclass(frozen=True)
class Example:
    score: float
    relevant: int
    query: Thumbnail
    results: list[Thumbnail]


def best_and_worst(
    comparison: Comparison, method: str, embedding: np.ndarray, table: FeatureTable, shapes: Rows | None
) -> dict[str, list[Example]]:
    """Of the first split. Each end shows one query of a class at most, or one class would often fill it."""
    first_split = slice(comparison.split_sizes[0])
    scores = comparison.results[method].per_query[first_split, AT_HEADLINE]
    classes = comparison.classes[first_split]
    targets = np.flatnonzero(table.split == "target")
    compared = Targets(embedding[targets])

    def thumbnail(row: int) -> Thumbnail:
        name = str(table.id[row])
        image = shapes.row("views", name)[THUMBNAIL_VIEW].copy() if shapes else None
        return Thumbnail(name, str(table.fine[row]), image)

    def example(at: int) -> Example:
        row = int(np.argmax(table.id == comparison.ids[at]))
        nearest = np.argsort(-compared.cosine(embedding[[row]])[0], kind="stable")[:RESULTS_SHOWN]
        relevant = int((table.fine[targets] == classes[at]).sum())
        return Example(scores[at], relevant, thumbnail(row), [thumbnail(found) for found in targets[nearest]])

    def first_of_classes(order: np.ndarray) -> list[Example]:
        _, firsts = np.unique(np.array(classes)[order], return_index=True)
        return [example(at) for at in order[np.sort(firsts)[:QUERIES_SHOWN]]]

    return {
        "Best": first_of_classes(np.argsort(-scores, kind="stable")),
        "Worst": first_of_classes(np.argsort(scores, kind="stable")),
    }


def examples_figure(title: str, examples: list[Example]) -> Drawing | None:
    """A row for each query, or None without pictures."""
    drawing, step = Drawing(title), (WIDTH - 2 * MARGIN) / (1 + RESULTS_IN_FIGURE)
    for example in examples:
        heading = f"{example.query.fine}: {HEADLINE} {example.score:.3f}"
        drawing.paragraph(MARGIN, drawing.height + LINE, heading, WIDTH - 2 * MARGIN)
        top = drawing.height
        for column, shown in enumerate([example.query, *example.results[:RESULTS_IN_FIGURE]]):
            if shown.image is None:
                return None
            image = image_uri(shown.image, FIGURE_PIXELS, "jpeg")
            drawing.image(MARGIN + column * step, top, (step - 2, step - 2), image)
            caption = "right" if shown.fine == example.query.fine else "wrong"
            weight = "bold" if caption == "wrong" else "normal"
            middle = MARGIN + (column + 0.5) * step
            drawing.text(middle, top + step + 4, caption if column else "query", "middle", font_weight=weight)
    return drawing
