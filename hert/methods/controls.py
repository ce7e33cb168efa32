"""What the features and the coarse labels score with no learning at all."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from hert.methods.inputs import coarse_tensor, feature_tensors, one_hot
from hert.methods.task import Fitted, Objects, Run, Task

# Cosines differ by 2 at most. A shared label adds the square of this weight, so labels come first.
LABEL_WEIGHT = 1.5


def cosine(task: Task, run: Run) -> Fitted:
    """The mean over modalities of the cosine of the features as they are."""

    def embed(objects: Objects) -> np.ndarray:
        return _joined(objects, task, run).cpu().numpy()

    return Fitted(embed(task.objects), embed)


def coarse_first(task: Task, run: Run) -> Fitted:
    """Targets that share more of the query's coarse labels come first, and `cosine` orders the rest.

    Unknown labels count as one more class, which gives every row the same length.
    """

    def embed(objects: Objects) -> np.ndarray:
        coarse = coarse_tensor(objects, task.coarse_classes, run.compute)
        labels = [one_hot(coarse[:, level] + 1, count + 1) for level, count in enumerate(task.coarse_classes)]
        parts = [_joined(objects, task, run), *(LABEL_WEIGHT * label for label in labels)]
        return torch.cat(parts, dim=1).cpu().numpy()

    return Fitted(embed(task.objects), embed)


def _joined(objects: Objects, task: Task, run: Run) -> Tensor:
    features = feature_tensors(objects, run.compute)
    return normalize(torch.cat([normalize(features[name]) for name in task.objects.features], dim=1))
