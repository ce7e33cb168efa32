"""Line charts and maps of embeddings, in a unit square that the templates draw as SVG."""

from dataclasses import dataclass

import numpy as np

from hert.evaluation.comparison import Comparison
from hert.evaluation.names import RECALL_LEVELS
from hert.evaluation.similarity import unit_rows
from hert.storage.features import FeatureTable

COLOURS = (
    "#0077bb",
    "#cc3311",
    "#117733",
    "#ee7733",
    "#aa4499",
    "#33bbee",
    "#999933",
    "#332288",
    "#ee99aa",
    "#44aa99",
)
CONTROL_DASHES = ("2 3", "7 3", "7 3 2 3")
MAPPED_CLASSES, MAPPED_OF_A_CLASS = len(COLOURS), 25


@dataclass(frozen=True)
class Series:
    name: str
    colour: str
    points: np.ndarray  # n x 2, from (0, 0) at the lower left to (1, 1)
    dashes: str = "none"


@dataclass(frozen=True)
class Chart:
    title: str
    series: list[Series]
    x_label: str = ""
    x_ticks: tuple[str, ...] = ()  # evenly spaced from end to end
    y_ticks: tuple[str, ...] = ()


def precision_charts(comparison: Comparison) -> list[Chart]:
    """The paper's Figure 3, and its Figure 4 if ablations were run, both with the controls."""
    role = {name: result.info.role for name, result in comparison.results.items()}
    controls = [name for name in role if role[name] == "control"]
    ablations = [name for name in role if role[name] == "ablation"]
    panels = {"methods": [name for name in role if role[name] in ("method", "compared")]}
    if ablations:
        panels["ablations"] = [name for name in role if name == "hert"] + ablations

    def curve(name: str) -> np.ndarray:
        return np.column_stack([RECALL_LEVELS, comparison.results[name].curve])

    ticks = _ticks(0, 1, 6)
    grey = [Series(name, "#555", curve(name), CONTROL_DASHES[at % 3]) for at, name in enumerate(controls)]
    return [
        Chart(
            f"{comparison.name} features: {panel}",
            [Series(comparison.label(name), _colour(at), curve(name)) for at, name in enumerate(names)]
            + grey,
            "recall",
            ticks,
            ticks,
        )
        for panel, names in panels.items()
    ]


def training_charts(method: str, seeds: list[dict[str, list[float]]]) -> list[Chart]:
    """A chart for each stage of training, with a line for each seed."""
    charts = []
    for stage in seeds[0]:
        lines = {seed: np.array(each[stage]) for seed, each in enumerate(seeds) if each.get(stage)}
        epochs = max(map(len, lines.values()), default=0)
        if epochs < 2:
            continue
        values = np.concatenate(list(lines.values()))
        low, span = values.min(), np.ptp(values) or 1.0
        series = [
            Series(
                f"seed {seed}", _colour(seed), np.c_[np.arange(len(line)) / (epochs - 1), (line - low) / span]
            )
            for seed, line in lines.items()
        ]
        charts.append(
            Chart(f"{method}: {stage}", series, "epoch", ("1", str(epochs)), _ticks(low, low + span, 3))
        )
    return charts


def embedding_map(title: str, embedding: np.ndarray, table: FeatureTable) -> Chart | None:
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
    points = 0.03 + 0.94 * (points - points.min(0)) / np.maximum(np.ptp(points, axis=0), 1e-12)
    parts = np.split(points, np.cumsum([len(members) for members in sample.values()]))
    return Chart(title, [Series(name, _colour(at), parts[at]) for at, name in enumerate(sample)])


def _colour(at: int) -> str:
    return COLOURS[at % len(COLOURS)]


def _ticks(low: float, high: float, count: int) -> tuple[str, ...]:
    return tuple(f"{value:.4g}" for value in np.linspace(low, high, count))
