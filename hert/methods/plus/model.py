"""hert_plus: a learned metric, coarse labels checked against neighbours, then diffusion."""

import json
from dataclasses import asdict, dataclass

import numpy as np
import torch
from torch import Tensor

from hert.compute import Compute, one_thread
from hert.errors import HertError
from hert.methods.inputs import coarse_tensor, feature_tensors, one_hot
from hert.methods.neighbours import Neighbours, blocks, nearest, smallest
from hert.methods.plus.diffusion import believed_labels, diffuse, links
from hert.methods.plus.formulas import attached, edge_size, membership
from hert.methods.plus.metric import Metric, learn_metric
from hert.methods.settings import HertPlusSettings
from hert.methods.task import Fitted, Objects, Run, Task

CPU = Compute(torch.device("cpu"))


@dataclass(frozen=True)
class PlusModel:
    """A fitted hert_plus. Save `vars(model)` as arrays, and reopen it with `PlusModel(**arrays)`."""

    recipe: np.ndarray  # JSON as bytes: the settings, the modalities' widths and the coarse levels' sizes
    mean: np.ndarray  # these three are the Metric
    projection: np.ndarray
    weights: np.ndarray
    points: np.ndarray  # the objects in the metric's space
    labels: np.ndarray  # their believed coarse labels
    embedding: np.ndarray  # not of unit length: compare by cosine

    @one_thread()
    def embed(self, objects: Objects) -> np.ndarray:
        """The embeddings of new objects, each as the only newcomer, in one pass over `points` on the CPU."""
        recipe = json.loads(self.recipe.item())
        settings, classes = HertPlusSettings(**recipe["settings"]), recipe["classes"]
        new = torch.from_numpy(self.place(objects))
        given = _one_hots(coarse_tensor(objects, tuple(classes), CPU), classes)
        embedding = np.empty((len(new), self.embedding.shape[1]), np.float32)
        for rows in blocks(len(new), len(self.points), CPU):
            embedding[rows] = self._attach(new[rows], given[rows], classes, settings).numpy()
        return embedding

    @one_thread()
    def place(self, objects: Objects) -> np.ndarray:
        """Where new objects lie among `points`."""
        fitted = json.loads(self.recipe.item())["widths"]
        widths = {name: values.shape[1] for name, values in objects.features.items()}
        if widths != fitted:
            raise HertError(f"hert_plus was fitted on features of widths {fitted}, not {widths}")
        features = feature_tensors(objects, CPU)
        metric = Metric(*map(torch.from_numpy, (self.mean, self.projection, self.weights)))
        return metric.place([features[name] for name in fitted], CPU).numpy()

    def _attach(self, new: Tensor, given: Tensor, classes: list[int], settings: HertPlusSettings) -> Tensor:
        """The steps of `fit_model` for a newcomer, with the fitted objects held as they are."""
        points, labels, embedding = map(torch.from_numpy, (self.points, self.labels, self.embedding))
        negated, index = smallest(-new @ points.T, min(2 * edge_size(settings), len(points)))
        cosines, ranks = -negated, 1 + torch.arange(index.shape[1])
        believed = given
        if classes:
            votes = (membership(ranks, cosines, settings)[:, :, None] * labels[index]).sum(dim=1)
            believed = believed_labels(given, votes, classes, settings)
            index, cosines = _reordered(index, cosines, believed, labels)
        weights = membership(ranks, cosines, settings)
        return attached(torch.cat([new, believed], dim=1), weights, embedding[index], settings)


def fit(task: Task, run: Run) -> Fitted:
    model = fit_model(task, run.settings, run.compute)
    return Fitted(model.embedding, model.embed)


@one_thread()
def fit_model(task: Task, settings: HertPlusSettings, compute: Compute) -> PlusModel:
    """It takes any number of objects from one up, and needs neither training objects nor coarse labels."""
    count = len(task.objects)
    if not count:
        raise HertError("hert_plus was given no objects")
    features = feature_tensors(task.objects, compute)
    coarse = coarse_tensor(task.objects, task.coarse_classes, compute)
    metric = learn_metric(list(features.values()), coarse, task, settings, compute)
    points = metric.place(list(features.values()), compute)

    # Labels choose a hyperedge's members among twice as many candidates, which saves a second search.
    candidates = nearest(points, min(2 * edge_size(settings), count), compute)
    classes = list(task.coarse_classes) if settings.coarse_weight else []
    labels, embedding = spread(candidates, coarse, classes, settings)

    widths = {name: values.shape[1] for name, values in features.items()}
    recipe = json.dumps({"settings": asdict(settings), "widths": widths, "classes": classes})
    arrays = (metric.mean, metric.projection, metric.weights, points, labels, embedding)
    return PlusModel(np.array(recipe.encode()), *(array.cpu().numpy() for array in arrays))


def spread(
    candidates: Neighbours, coarse: Tensor, classes: list[int], settings: HertPlusSettings
) -> tuple[Tensor, Tensor]:
    """The believed labels, and the embedding: points and labels, diffused over the points' hyperedges."""
    points, size = candidates.points, edge_size(settings)
    index, cosines = candidates.index[:, 1:], 1 - candidates.squared_distance[:, 1:] / 2
    ranks = torch.arange(index.shape[1] + 1, device=points.device)
    labels = _one_hots(coarse, classes)
    if classes:
        votes = links(index, membership(ranks[1:], cosines, settings)).times(labels)
        labels = believed_labels(labels, votes, classes, settings)
        index, cosines = _reordered(index, cosines, labels, labels)
        points = torch.cat([points, labels], dim=1)

    index = torch.cat([candidates.index[:, :1], index], dim=1)[:, :size]
    cosines = torch.cat([cosines.new_ones(len(points), 1), cosines], dim=1)[:, :size]
    graph = links(index, membership(ranks[:size], cosines, settings))
    return labels, diffuse(points, graph, settings.diffusion)


def _one_hots(coarse: Tensor, classes: list[int]) -> Tensor:
    levels = [one_hot(coarse[:, level], count) for level, count in enumerate(classes)]
    return torch.cat([coarse.new_zeros(len(coarse), 0).float(), *levels], dim=1)


def _reordered(index: Tensor, cosines: Tensor, own: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """The candidates in the order of their cosines once labels are appended to the points."""
    agreement = torch.zeros_like(cosines)
    for rank in range(index.shape[1]):
        agreement[:, rank] = (own * labels[index[:, rank]]).sum(dim=1)
    lengths = 1 + own.square().sum(dim=1, keepdim=True)
    cosines, order = ((cosines + agreement) / lengths).sort(dim=1, descending=True, stable=True)
    return index.gather(1, order), cosines
