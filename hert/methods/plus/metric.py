"""The space in which hert_plus looks for neighbours: each modality whitened, then weighted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from hert.compute import Compute
from hert.methods.neighbours import nearest
from hert.methods.plus.formulas import joined, placed
from hert.methods.plus.weights import informative, modality_weights
from hert.methods.settings import HertPlusSettings
from hert.methods.sparse import Sparse
from hert.methods.task import Task
from hert.methods.training import map_rows

SAMPLE = 8192  # objects enough to estimate a covariance
MUTUAL = 6  # two objects are taken for one class if each is among the other's so many nearest
RIDGE = 0.5
LEVELLING = 0.2  # 0 would keep the variances, and 0.5 make them equal


@dataclass(frozen=True)
class Metric:
    """The first two have a row for each feature, one modality after another."""

    mean: Tensor
    projection: Tensor
    weights: Tensor  # one for each modality, adding up to 1

    def place(self, features: Sequence[Tensor], compute: Compute) -> Tensor:
        def place_rows(rows: slice) -> Tensor:
            return placed([values[rows] for values in features], self.mean, self.projection, self.weights)

        return map_rows(place_rows, len(features[0]), compute)


def learn_metric(
    features: Sequence[Tensor], coarse: Tensor, task: Task, settings: HertPlusSettings, compute: Compute
) -> Metric:
    count = len(task.objects)
    seen = np.full(count, -1)
    seen[task.train] = task.train_fine
    drawn = np.random.default_rng(0).permutation(count)[:SAMPLE]
    rows, fine = (torch.from_numpy(values).to(compute.device) for values in (drawn, seen[drawn]))

    samples = [normalize(values[rows]) for values in features]
    # Less than the whole mean is taken from a handful of objects, or one alone would become nothing.
    means = [sample.sum(dim=0) / (len(sample) + 3) for sample in samples]
    samples = [normalize(sample - mean) for sample, mean in zip(samples, means, strict=True)]

    maps = [_levelling(sample, 2 * settings.width) for sample in samples]
    samples = [normalize(sample @ levelling) for sample, levelling in zip(samples, maps, strict=True)]

    weights = torch.full((len(samples),), 1 / len(samples), device=compute.device)
    if settings.weigh_modalities and len(samples) > 1:
        # A backbone that was trained on the seen classes looks too good on them.
        judged = (fine < 0) | ((fine < 0).float().mean() < 0.25)
        labels = torch.where(judged, coarse[rows, -1], -1) if (coarse[rows] >= 0).any() else fine
        kept = informative(samples, labels)
        weights[kept] = modality_weights([samples[m][judged] for m in kept.nonzero()[:, 0]])
        weights[~kept] = 0

    def whiten(differences: Callable[[Tensor], Tensor], ridge: float) -> None:
        for m, sample in enumerate(samples):
            whitening = _whitening(differences(sample), ridge)
            samples[m], maps[m] = normalize(sample @ whitening), maps[m] @ whitening

    if settings.seen_classes and (fine >= 0).any():
        whiten(lambda sample: _from_class_means(sample, fine), RIDGE)
    if settings.self_training:
        first, second = _mutual_pairs(joined(samples, weights), compute)
        # Guessed pairs deserve less trust than labels, and the fewer the objects, the less.
        whiten(lambda sample: sample[first] - sample[second], RIDGE + 800 / len(drawn))

    width = min(settings.width, max(sample.shape[1] for sample in samples))
    projections = [
        whitening @ _main_axes(sample, width) for whitening, sample in zip(maps, samples, strict=True)
    ]
    return Metric(torch.cat(means), torch.cat(projections), weights)


def _mutual_pairs(points: Tensor, compute: Compute) -> tuple[Tensor, Tensor]:
    index = nearest(points, min(MUTUAL, len(points)), compute).index
    own, others = index[:, :1], index[:, 1:]
    mutual = (index[others] == own[:, :, None]).any(dim=2)
    return own.expand_as(others)[mutual], others[mutual]


def _from_class_means(points: Tensor, fine: Tensor) -> Tensor:
    labelled = (fine >= 0).nonzero()[:, 0]
    classes = Sparse(fine[labelled], labelled, int(fine.max()) + 1)
    return points[labelled] - (classes.times(points) / classes.counts[:, None])[fine[labelled]]


def _levelling(points: Tensor, width: int) -> Tensor:
    """A map onto the main axes that evens out their variances in part, so that a few do not decide alone.

    The fewer the objects, the less their minor axes say about a new one, and the less those are raised.
    """
    variances, axes = _principal_axes(points)
    variances, axes = variances[-width:].clamp_min(0), axes[:, -width:]
    return axes * (variances / variances[-1].clamp_min(1e-9) + 1 / len(points)) ** -LEVELLING


def _whitening(differences: Tensor, ridge: float) -> Tensor:
    """(C + ridge)^-1/2, where C is the covariance of differences within classes, with a mean variance of 1.

    It shrinks the directions in which objects of one class differ.
    """
    variances, axes = _principal_axes(differences)
    return axes * (variances.clamp_min(0) / variances.mean().clamp_min(1e-9) + ridge).rsqrt()


def _principal_axes(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Rising variances, and their axes. In float32, LAPACK can return NaN where columns are all zero."""
    variances, axes = torch.linalg.eigh((rows.T @ rows).double())
    return variances.float(), axes.float()


def _main_axes(points: Tensor, width: int) -> Tensor:
    axes = _principal_axes(points)[1][:, -width:]
    return pad(axes, (0, width - axes.shape[1]))
