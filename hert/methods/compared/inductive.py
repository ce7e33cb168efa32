"""What the methods that learn from the training objects alone have in common."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hert.errors import HertError
from hert.methods.compared.batches import minimise
from hert.methods.compared.coarse import train_branch
from hert.methods.inputs import coarse_tensor, feature_tensors, unit_scale
from hert.methods.task import Fitted, Objects, Run, Task
from hert.methods.training import map_rows
from hert.training.optimisers import Optimiser
from hert.training.seeds import seeded

Encoder = Callable[[Sequence[Tensor]], Tensor]  # features, a tensor per modality -> embeddings
Losses = dict[str, list[float]]


@dataclass(frozen=True)
class Examples:
    """Training objects. Each modality is scaled to a root mean square of 1."""

    features: list[Tensor]
    fine: Tensor
    coarse: Tensor
    fine_classes: int
    coarse_classes: tuple[int, ...]
    shares: Tensor  # of each modality in the embedding; they add up to 1

    def __len__(self) -> int:
        return len(self.fine)

    def __getitem__(self, rows: Tensor) -> "Examples":
        features = [values[rows] for values in self.features]
        return replace(self, features=features, fine=self.fine[rows], coarse=self.coarse[rows])

    @property
    def widths(self) -> list[int]:
        return [values.shape[1] for values in self.features]

    def minimise(self, model: Any, optimisers: Sequence[Optimiser], run: Run, label: str) -> list[float]:
        """Train a module that has `loss(Examples)`, for the epochs and batch size of the run's settings."""
        return minimise(
            lambda rows: model.loss(self[rows]),
            optimisers,
            len(self),
            run.settings.epochs,
            run.settings.batch,
            label,
            run.checkpoint(label),
            model.buffers(),
        )


def fit_inductive(task: Task, run: Run, learn: Callable[[Examples], tuple[Encoder, Losses]]) -> Fitted:
    """Learn the method's encoder, and then the coarse branch on what it gives."""
    compute = run.compute
    fine, fine_classes = fine_labels(task, run)
    training = task.objects[task.train]
    scales = {name: unit_scale(values) for name, values in feature_tensors(training, compute).items()}

    def scaled(objects: Objects) -> list[Tensor]:
        features = feature_tensors(objects, compute)
        return [features[name] * scale for name, scale in scales.items()]

    def apply(function: Encoder, features: list[Tensor]) -> Tensor:
        return map_rows(lambda rows: function([x[rows] for x in features]), len(features[0]), compute)

    coarse = coarse_tensor(training, task.coarse_classes, compute)
    sizes = [1 / scale if run.settings.modalities == "by_size" else 1.0 for scale in scales.values()]
    shares = torch.tensor(sizes, device=compute.device) / sum(sizes)
    examples = Examples(scaled(training), fine, coarse, fine_classes, task.coarse_classes, shares)
    with seeded(run.seed):
        encoder, losses = learn(examples)
        extend, branch_losses = train_branch(
            apply(encoder, examples.features), coarse, task.coarse_classes, run
        )

    def embed(objects: Objects) -> np.ndarray:
        return apply(lambda features: extend(encoder(features)), scaled(objects)).cpu().numpy()

    return Fitted(embed(task.objects), embed, losses | branch_losses)


def fine_labels(task: Task, run: Run) -> tuple[Tensor, int]:
    """The training objects' classes, numbered without gaps, and how many there are."""
    classes, fine = np.unique(task.train_fine, return_inverse=True)
    if len(classes) < 2:
        raise HertError(
            f"the compared methods need training objects of at least two classes, and have {len(classes)}"
        )
    return torch.from_numpy(fine).to(run.compute.device), len(classes)


def perceptron(*widths: int) -> nn.Sequential:
    """Linear layers with a ReLU between each and the next."""
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU(inplace=True))]
    return nn.Sequential(*layers[:-1])
