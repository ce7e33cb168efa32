"""Objects as the tensors that networks take."""

import numpy as np
import torch
from torch import Tensor

from hert.compute import Compute
from hert.errors import HertError
from hert.methods.task import Objects


def feature_tensors(objects: Objects, compute: Compute) -> dict[str, Tensor]:
    """The features on the device, checked. On the CPU they share memory with the arrays."""
    tensors = {}
    for name, values in objects.features.items():
        tensors[name] = torch.from_numpy(np.require(values, np.float32, ["C", "W"])).to(compute.device)
        broken = ~torch.linalg.vector_norm(tensors[name], dim=1).isfinite()
        if broken.any():
            raise HertError(
                f"the '{name}' features of {int(broken.sum())} objects are NaN, infinite or too large to "
                f"square; the first is row {int(broken.nonzero()[0])}"
            )
    return tensors


def coarse_tensor(objects: Objects, classes: tuple[int, ...], compute: Compute) -> Tensor:
    """N x levels labels, with -1 for any that is not among the fitted classes."""
    labels = np.full((len(objects), len(classes)), -1)
    given = objects.coarse[:, : len(classes)]
    labels[:, : given.shape[1]] = given
    return torch.from_numpy(np.where(labels < np.array(classes), labels, -1)).to(compute.device)


def one_hot(labels: Tensor, classes: int) -> Tensor:
    """A row of zeros where the label is -1."""
    return (labels[:, None] == torch.arange(classes, device=labels.device)).float()


def unit_scale(features: Tensor) -> float:
    """The factor that brings the root mean square of the entries to 1."""
    lengths = torch.linalg.vector_norm(features, dim=1).double()
    mean_square = float(lengths.square().mean()) / features.shape[1]
    return mean_square**-0.5 if mean_square else 1.0
