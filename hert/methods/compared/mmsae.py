"""MMSAE (Wu, Wang and Huang, 2019): linear auto-encoders that share a code tied to the labels.

Rows are objects here. It minimises sum_m (|X_m P_m' - U|^2 + 0.01 |X_m - U P_m|^2) + |U - S|^2.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from hert.errors import HertError
from hert.methods.compared.inductive import Encoder, Examples, Losses, fit_inductive
from hert.methods.compared.settings import MMSAESettings
from hert.methods.inputs import one_hot
from hert.methods.task import Fitted, Run, Task

KEPT_VARIANCE = 0.99
DECODING_WEIGHT = 0.01


def principal_axes(centred: Tensor) -> Tensor:
    """The fewest axes that keep 99% of the variance, as columns, scaled to give rows of length about 1."""
    _, singular, axes = torch.linalg.svd(centred, full_matrices=False)
    variance = singular.square()
    kept = variance.cumsum(0) - variance < KEPT_VARIANCE * variance.sum()
    return axes[kept].T * (len(centred) / variance.sum()).sqrt()


def semantic_code(inputs: Sequence[Tensor], labels: Tensor, width: int) -> Tensor:
    """The centred labels along the directions that the inputs, whose columns are orthogonal, predict best."""
    centred = labels - labels.mean(0)
    explained = torch.cat([x / x.norm(dim=0) for x in inputs], dim=1).T @ centred
    return centred @ torch.linalg.eigh(explained.T @ explained).eigenvectors[:, -width:]


def best_projection(x: Tensor, code: Tensor) -> Tensor:
    """Sylvester's equation 0.01 U'U P + P X'X = 1.01 U'X. X'X is diagonal, and U'U is made so."""
    values, vectors = torch.linalg.eigh(code.T @ code)
    right = (1 + DECODING_WEIGHT) * vectors.T @ (code.T @ x)
    return vectors @ (right / (DECODING_WEIGHT * values[:, None] + x.square().sum(0)))


def best_code(inputs: Sequence[Tensor], projections: Sequence[Tensor], semantic: Tensor) -> Tensor:
    """U ((M + 1) I + 0.01 sum_m P_m P_m') = 1.01 sum_m X_m P_m' + S"""
    x, p = torch.cat(list(inputs), dim=1), torch.cat(list(projections), dim=1)
    matrix = DECODING_WEIGHT * p @ p.T
    matrix.diagonal().add_(len(inputs) + 1)
    return torch.linalg.solve(matrix, (1 + DECODING_WEIGHT) * x @ p.T + semantic, left=False)


def objective(
    inputs: Sequence[Tensor], projections: Sequence[Tensor], code: Tensor, semantic: Tensor
) -> Tensor:
    errors = (
        (x @ p.T - code).square().sum() + DECODING_WEIGHT * (x - code @ p).square().sum()
        for x, p in zip(inputs, projections, strict=True)
    )
    return sum(errors, (code - semantic).square().sum()) / len(code)


def fit(task: Task, run: Run) -> Fitted:
    settings: MMSAESettings = run.settings

    def learn(examples: Examples) -> tuple[Encoder, Losses]:
        features = [x.double() for x in examples.features]
        centred = [x - x.mean(0) for x in features]
        axes = [principal_axes(x) for x in centred]
        if not any(a.numel() for a in axes):  # a modality without variance has no axis, and adds nothing
            raise HertError("MMSAE cannot learn from features that are the same for every training object")
        inputs = [x @ a for x, a in zip(centred, axes, strict=True)]
        labels = one_hot(examples.fine, examples.fine_classes).double()
        code = semantic = semantic_code(inputs, labels, min(settings.code, examples.fine_classes - 1))
        losses = []
        for _ in range(settings.alternations):
            projections = [best_projection(x, code) for x in inputs]
            code = best_code(inputs, projections, semantic)
            losses.append(float(objective(inputs, projections, code, semantic)))

        mean = torch.cat(features, dim=1).mean(0).float()
        weights = torch.cat(
            [a @ p.T * s for a, p, s in zip(axes, projections, examples.shares, strict=True)]
        ).float()
        return lambda new: (torch.cat(list(new), dim=1) - mean) @ weights, {"MMSAE": losses}

    return fit_inductive(task, run, learn)
