"""The report's charts: the ranking, precision and recall, training, and maps of embeddings."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from hert.evaluation.comparison import Comparison
from hert.evaluation.names import AT_HEADLINE, HEADLINE, RECALL_LEVELS
from hert.evaluation.similarity import unit_rows
from hert.report.drawing import (
    LINE,
    MARGIN,
    WIDTH,
    Drawing,
    Place,
    round_ticks,
    text_width,
    tick_text,
    wrapped,
)
from hert.report.looks import CLASS_COLOURS, Look, class_look
from hert.storage.features import FeatureTable

MOST_CURVES, MARKS_A_CURVE = 6, 4
PANELS_ACROSS, MOST_PANELS = 3, 9
MOST_EPOCHS_DRAWN = 40
MAPPED_CLASSES, MAPPED_OF_A_CLASS = len(CLASS_COLOURS), 25
RIGHT = WIDTH - 16  # leaves room for half of the last tick's number
BEHIND = Look("#808080", dashes="3 2", width=1)


def ranking_chart(comparison: Comparison, order: Sequence[str], looks: Mapping[str, Look]) -> Drawing:
    """A row for each method, with its mean and its interval."""
    drawing = Drawing(f"{comparison.name} features: ranking")
    room = min(WIDTH / 2, max(text_width(comparison.label(name)) for name in order))
    left = MARGIN + room + 8
    rows = []
    for name in order:
        rows.append(drawing.height + 10)
        drawing.paragraph(left - 8, rows[-1], comparison.label(name), room, "end")
    ends = np.array([comparison.results[name].interval[:, AT_HEADLINE] for name in order])
    ticks = round_ticks(ends.min(), ends.max(), int((RIGHT - left) / text_width("0.999 ")))
    place = drawing.axes((left, 1, RIGHT, drawing.height + 2), ticks, np.array([0, 1]), "x")
    for name, y, (low, high) in zip(order, rows, ends, strict=True):
        points = place(np.c_[[low, comparison.results[name].mean[AT_HEADLINE], high], [0, 0, 0]])
        points[:, 1] = y
        drawing.line(replace(looks[name], dashes="none"), points)
        drawing.marks(looks[name], points[[1]])
    drawing.text(RIGHT, drawing.height + 7, f"{HEADLINE}, with its 95% interval", "end")
    return drawing


def precision_charts(
    comparison: Comparison, order: Sequence[str], looks: Mapping[str, Look]
) -> Iterator[Drawing]:
    """The paper's Figures 3 and 4, with few curves in each. `order` has the best method first."""
    groups = {
        "methods and controls": (("method", "control"), order[0]),
        "compared methods": (("compared",), order[0]),
        "ablations": (("ablation",), "hert" if "hert" in order else order[0]),
    }
    for group, (roles, beside) in groups.items():
        members = [name for name, result in comparison.results.items() if result.info.role in roles]
        for part, names in _parts(members, MOST_CURVES):
            drawing = Drawing(f"{comparison.name} features: {group}{part}")
            shown = [name for name in order if name in (*names, beside)]
            ticks = round_ticks(_lowest_precision(comparison, shown), 1, 8)
            place = drawing.axes((_left(ticks), 8, RIGHT, 230), round_ticks(0, 1), ticks, "xy")
            for name in reversed(shown):
                drawing.line(looks[name], _curve(comparison, name, place), comparison.label(name))
            # Each curve has its marks at recalls of its own, so curves that coincide can all be seen.
            for number, name in enumerate(shown):
                recalls = (np.arange(MARKS_A_CURVE) + (number + 0.5) / len(shown)) / MARKS_A_CURVE
                drawing.marks(looks[name], _curve(comparison, name, place, recalls), comparison.label(name))
            drawing.axis_titles("recall", "precision")
            drawing.legend([(comparison.label(name), looks[name]) for name in shown])
            yield drawing


def precision_panels(
    comparison: Comparison, order: Sequence[str], looks: Mapping[str, Look]
) -> Iterator[Drawing]:
    """A small panel for each method, in which nothing can hide its curve."""
    ticks = np.linspace(math.floor(5 * _lowest_precision(comparison, order)) / 5, 1, 3)
    step = (WIDTH - MARGIN - _left(ticks)) / PANELS_ACROSS
    for part, names in _parts(order, MOST_PANELS):
        drawing = Drawing(f"{comparison.name} features: each method alone{part}")
        for start in range(0, len(names), PANELS_ACROSS):
            row, top = names[start : start + PANELS_ACROSS], drawing.height + 10
            grid = top + LINE * max(len(wrapped(comparison.label(name), step - 2)) for name in row) - 4
            for column, name in enumerate(row):
                left = _left(ticks) + column * step
                drawing.paragraph(left + step / 2 - 6, top, comparison.label(name), step - 2, "middle")
                labels = "y" * (column == 0) + "x" * (start + column + PANELS_ACROSS >= len(names))
                box = (left, grid, left + step - 14, grid + 66)
                place = drawing.axes(box, np.array([0, 0.5, 1]), ticks, labels)
                drawing.line(BEHIND, _curve(comparison, order[0], place))
                drawing.line(replace(looks[name], dashes="none"), _curve(comparison, name, place))
                drawing.marks(looks[name], _curve(comparison, name, place, np.array([0.2, 0.5, 0.8])))
        drawing.axis_titles("recall", "precision")
        drawing.legend([(f"{comparison.label(order[0])}, for comparison", BEHIND)])
        yield drawing


def training_charts(title: str, look: Look, seeds: list[dict[str, list[float]]]) -> Iterator[Drawing]:
    """A chart for each stage of training, with a line for each seed."""
    for stage in seeds[0]:
        losses = [np.array(each[stage], float) for each in seeds if len(each.get(stage, ())) > 1]
        losses = [loss for loss in losses if np.isfinite(loss).all()]
        if not losses:
            continue
        drawing, epochs = Drawing(f"{title}, {stage}"), max(map(len, losses))
        ticks = round_ticks(min(map(min, losses)), max(map(max, losses)), 4)
        box = (_left(ticks), 8, RIGHT, 120)
        place = drawing.axes(box, round_ticks(0, epochs, min(epochs, 6)), ticks, "xy")
        lines = [(f"each of {len(losses)} seeds", Look(look.colour, width=0.4), loss) for loss in losses]
        shortest = min(map(len, losses))  # a method may stop early
        mean = np.mean([loss[:shortest] for loss in losses], axis=0)
        lines = (
            [*lines, ("their mean", replace(look, width=2), mean)]
            if lines[1:]
            else [("one seed", look, mean)]
        )
        for _, its_look, loss in lines:
            drawn = np.unique(np.linspace(0, len(loss) - 1, MOST_EPOCHS_DRAWN).astype(int))
            drawing.line(its_look, points := place(np.c_[drawn + 1, loss[drawn]]))
        drawing.marks(look, points[[-1]])
        drawing.axis_titles("epoch", "loss")
        drawing.legend(list({name: its_look for name, its_look, _ in lines}.items()))
        yield drawing


def embedding_map(title: str, embedding: np.ndarray, table: FeatureTable) -> Drawing | None:
    """t-SNE of a seeded sample of the largest unseen classes, which takes the same time at any size."""
    from sklearn.manifold import TSNE
    from threadpoolctl import threadpool_limits

    unseen = (table.split != "train") & (table.fine != "")
    names, counts = np.unique(table.fine[unseen], return_counts=True)
    random = np.random.default_rng(0)
    sample = {
        str(name): random.permutation(np.flatnonzero(unseen & (table.fine == name)))[:MAPPED_OF_A_CLASS]
        for name in names[np.argsort(-counts, kind="stable")[:MAPPED_CLASSES]]
    }
    rows = unit_rows(embedding[np.concatenate(list(sample.values()))])
    if len(rows) < 4:
        return None
    tsne = TSNE(perplexity=min(20, (len(rows) - 1) / 3), init="random", max_iter=500, random_state=0)
    with threadpool_limits(1):  # its sums, and so the picture, would depend on the number of cores
        points = tsne.fit_transform(rows)
    points = (points - points.min(0)) / np.maximum(np.ptp(points, axis=0), 1e-12)

    drawing, ends = Drawing(title), np.array([-0.04, 1.04])
    place = drawing.axes((MARGIN, MARGIN, WIDTH - MARGIN, 260), ends, ends, "")
    parts = np.split(place(points), np.cumsum([len(members) for members in sample.values()]))
    for number, name in enumerate(sample):
        drawing.marks(class_look(number), parts[number], name)
    drawing.legend([(name, class_look(number)) for number, name in enumerate(sample)])
    return drawing


def _parts(names: Sequence[str], most: int) -> Iterator[tuple[str, list[str]]]:
    """Even parts, each with what its title ends in."""
    count = math.ceil(len(names) / most)
    for number, part in enumerate(np.array_split(np.array(names), count) if count else [], 1):
        yield f", {number} of {count}" * (count > 1), part.tolist()


def _curve(
    comparison: Comparison, method: str, place: Place, recalls: np.ndarray | None = None
) -> np.ndarray:
    recalls = np.array(RECALL_LEVELS) if recalls is None else recalls
    return place(np.c_[recalls, np.interp(recalls, RECALL_LEVELS, comparison.results[method].curve)])


def _lowest_precision(comparison: Comparison, methods: Sequence[str]) -> float:
    """At most 0.9, so that perfect curves have an axis too."""
    return min(0.9, *(comparison.results[name].curve.min() for name in methods))


def _left(y_ticks: np.ndarray) -> float:
    """Where the grid begins, after the axis's title and numbers."""
    return MARGIN + LINE + max(text_width(tick_text(tick)) for tick in y_ticks) + 6
