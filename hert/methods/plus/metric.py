"""The space in which hert_plus looks for neighbours: each modality whitened, then weighted."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from hert.compute import Compute
from hert.methods.neighbours import nearest
from hert.methods.plus.weights import modality_weights
from hert.methods.settings import HertPlusSettings
from hert.methods.sparse import Sparse
from hert.methods.task import Task
from hert.methods.training import map_rows

SAMPLE = 8192  # objects enough to estimate a covariance
MUTUAL = 4  # two objects are taken for one class if each is among the other's so many nearest


@dataclass(frozen=True)
class Metric:
    """The first two have a row for each feature, one modality after another."""

    mean: Tensor
    projection: Tensor
    weights: Tensor  # one for each modality, adding up to 1

    def place(self, features: Sequence[Tensor], compute: Compute) -> Tensor:
        """Unit vectors whose dot product is the weighted mean of the modalities' cosines."""
        widths = [values.shape[1] for values in features]
        parts = list(
            zip(features, self.mean.split(widths), self.projection.split(widths), self.weights, strict=True)
        )

        def place_rows(rows: slice) -> Tensor:
            placed = [
                normalize((normalize(values[rows]) - mean) @ projection) * weight.sqrt()
                for values, mean, projection, weight in parts
            ]
            return torch.cat(placed, dim=1)

        return map_rows(place_rows, len(features[0]), compute)


def learn_metric(
    features: Sequence[Tensor], coarse: Tensor, task: Task, settings: HertPlusSettings, compute: Compute
) -> Metric:
    count = len(coarse)
    seen = np.full(count, -1)
    seen[task.train] = task.train_fine
    drawn = np.random.default_rng(0).permutation(count)[:SAMPLE]
    rows, fine = (torch.from_numpy(values).to(compute.device) for values in (drawn, seen[drawn]))

    samples = [normalize(values[rows]) for values in features]
    # Less than the whole mean is taken from a handful of objects, or one alone would become nothing.
    means = [sample.sum(dim=0) / (len(sample) + 3) for sample in samples]
    samples = [normalize(sample - mean) for sample, mean in zip(samples, means, strict=True)]

    weights = torch.full((len(samples),), 1 / len(samples), device=compute.device)
    if settings.weigh_modalities and len(samples) > 1:
        weights = modality_weights(samples, fine, coarse[rows])
    joined = torch.cat(
        [sample * weight.sqrt() for sample, weight in zip(samples, weights, strict=True)], dim=1
    )
    first, second = _mutual_pairs(joined, MUTUAL if settings.self_training else 1, compute)

    width = min(settings.width, max(sample.shape[1] for sample in samples))
    projections = []
    for sample in samples:
        differences = (sample[first] - sample[second]) / MUTUAL**0.5
        if settings.seen_classes:
            differences = torch.cat([differences, _from_class_means(sample, fine) * 2**0.5])
        projections.append(_whitening(sample, differences, width))
    return Metric(torch.cat(means), torch.cat(projections), weights)


def _mutual_pairs(points: Tensor, k: int, compute: Compute) -> tuple[Tensor, Tensor]:
    index = nearest(points, min(k, len(points)), compute).index
    own, others = index[:, :1], index[:, 1:]
    mutual = (index[others] == own[:, :, None]).any(dim=2)
    return own.expand_as(others)[mutual], others[mutual]


def _from_class_means(points: Tensor, fine: Tensor) -> Tensor:
    labelled = (fine >= 0).nonzero()[:, 0]
    classes = Sparse(fine[labelled], labelled, max(1, int(fine.max()) + 1))
    return points[labelled] - (classes.times(points) / classes.counts[:, None])[fine[labelled]]


def _whitening(points: Tensor, differences: Tensor, width: int) -> Tensor:
    """(C + ridge)^-1/2, for the covariance C of differences within classes, then the main `width` axes.

    This shrinks the directions in which objects of one class differ. Few objects give a poor C, so the
    ridge grows as their number falls.
    """
    variances, axes = torch.linalg.eigh(differences.T @ differences)
    relative = variances.clamp_min(0) / variances.mean().clamp_min(1e-9)
    whitening = axes * (relative + 0.3 + 200 / len(points)).rsqrt()
    whitened = normalize(points @ whitening)
    main = torch.linalg.eigh(whitened.T @ whitened).eigenvectors[:, -width:]
    return pad(whitening @ main, (0, width - main.shape[1]))
