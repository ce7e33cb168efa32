"""HERT (Xu et al., 2024): HRE, then SET. Its ablations and its untrained control are settings of it."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from hert.errors import HertError
from hert.methods.hre import Hre
from hert.methods.hypergraph import Graph, Hypergraph
from hert.methods.inputs import coarse_tensor, feature_tensors
from hert.methods.neighbours import nearest, require_neighbours
from hert.methods.set import Tuning
from hert.methods.settings import DEFAULT_K, HertSettings
from hert.methods.task import Fitted, Method, Objects, Run, Task
from hert.methods.training import chunks, cosine_rates, descend, map_rows
from hert.training.seeds import seeded

T = TypeVar("T")


def fit(task: Task, run: Run) -> Fitted:
    settings: HertSettings = run.settings
    compute = run.compute
    k = settings.k or DEFAULT_K
    if settings.set.structure != "mlp":
        require_neighbours(k, len(task.objects))
    if not len(task.train):
        raise HertError("HERT needs training objects, and there are none. hert_plus works without them")

    stage = (settings.hre, settings.set.unified_weight)
    hre, hre_losses = _once(run, settings.hre, lambda: _train_hre(task, run))
    vertices = _once(run, stage, lambda: _vertices(hre, task.objects, task, run))

    structure: Hypergraph | Graph | None = None
    if settings.set.structure != "mlp":
        neighbours = _once(run, (*stage, k), lambda: nearest(vertices, k, compute))
        classes = task.coarse_classes if settings.set.coherent_edges else ()
        coarse = coarse_tensor(task.objects, classes, compute)
        gcn = settings.set.structure == "gcn"
        structure = Graph(neighbours) if gcn else Hypergraph(neighbours, coarse, classes)

    # The vertices stay fixed while SET trains, so they are smoothed once.
    smoothed = structure.smooth(vertices) if structure else vertices
    tuning, set_losses = _train_set(smoothed, task, run)

    def tuned(values: Tensor) -> np.ndarray:
        return map_rows(lambda rows: tuning(values[rows]), len(values), compute).cpu().numpy()

    def embed(objects: Objects) -> np.ndarray:
        new = _vertices(hre, objects, task, run)
        labels = coarse_tensor(objects, task.coarse_classes, compute)
        return tuned(structure.smooth_new(vertices, new, new, labels, compute) if structure else new)

    return Fitted(tuned(smoothed), embed, {"HRE": hre_losses, "SET": set_losses})


def _train_hre(task: Task, run: Run) -> tuple[Hre, list[float]]:
    settings, compute = run.settings.hre, run.compute
    features = list(feature_tensors(task.objects, compute).values())
    coarse = coarse_tensor(task.objects, task.coarse_classes, compute)
    with seeded(run.seed):
        hre = Hre(features, task.coarse_classes, settings).to(compute.device)
        if settings.sample:
            drawn = torch.randperm(len(coarse))[: settings.sample]
            features, coarse = [values[drawn] for values in features], coarse[drawn]

    def loss(rows: slice) -> Tensor:
        return hre.loss([values[rows] for values in features], coarse[rows])

    rates = cosine_rates(settings.learning_rate, settings.epochs)
    pieces, checkpoint = chunks(len(coarse), compute), run.checkpoint(settings)
    return hre, descend(hre, loss, pieces, rates, compute, "HRE", checkpoint, replay=True)


def _vertices(hre: Hre, objects: Objects, task: Task, run: Run) -> Tensor:
    features = feature_tensors(objects, run.compute)
    coarse = coarse_tensor(objects, task.coarse_classes, run.compute)

    def vertices(rows: slice) -> Tensor:
        chunk = [features[name][rows] for name in task.objects.features]
        return hre.vertices(chunk, coarse[rows], run.settings.set.unified_weight)

    return map_rows(vertices, len(objects), run.compute)


def _train_set(smoothed: Tensor, task: Task, run: Run) -> tuple[Tuning, list[float]]:
    settings, compute = run.settings.set, run.compute
    inputs = smoothed[torch.tensor(task.train, device=compute.device)]
    fine = torch.tensor(task.train_fine, dtype=torch.int64, device=compute.device)
    with seeded(run.seed + 1):  # with the same seed, Theta would start as a copy of HRE's first layer
        tuning = Tuning(smoothed.shape[1], int(task.train_fine.max()) + 1, settings).to(compute.device)

    def loss(rows: slice) -> Tensor:
        return tuning.loss(inputs[rows], fine[rows])

    rates = [settings.learning_rate] * settings.epochs
    pieces, checkpoint = chunks(len(fine), compute), run.checkpoint(run.settings)
    return tuning, descend(tuning, loss, pieces, rates, compute, "SET", checkpoint, replay=True)


def _once(run: Run, key: Hashable, work: Callable[[], T]) -> T:
    if key not in run.shared:
        run.shared[key] = work()
    return run.shared[key]


def _variant(**stages: dict[str, Any]) -> Method:
    """HERT with some settings of its stages overridden."""

    def fit_variant(task: Task, run: Run) -> Fitted:
        changed = {name: replace(getattr(run.settings, name), **values) for name, values in stages.items()}
        return fit(task, replace(run, settings=replace(run.settings, **changed)))

    return fit_variant


fit_untrained = _variant(hre={"epochs": 0}, set={"epochs": 0})
fit_no_retrace = _variant(hre={"retrace_encoding": False})
fit_no_ce = _variant(hre={"coarse_loss": False})
fit_no_coherent = _variant(set={"coherent_edges": False})
fit_gcn = _variant(set={"structure": "gcn"})
fit_mlp = _variant(set={"structure": "mlp"})
