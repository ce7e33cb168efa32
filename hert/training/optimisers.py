"""torch's fused SGD and Adam, called through its functional API.

The classes of `torch.optim` import torch's compiler, which adds over a second to every `hert fit`. They also
make their state at the first step, while a checkpoint is restored into tensors that exist before it.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam
from torch.optim.sgd import sgd


class Optimiser(ABC):
    def __init__(self, parameters: Iterable[Tensor], rate: float, momentum: float, decay: float) -> None:
        self.parameters, self.momentum, self.decay = list(parameters), momentum, decay
        self.rate: Any = rate  # may be set to a tensor on the GPU, which a CUDA graph reads at each replay
        self.momenta = [torch.zeros_like(parameter) for parameter in self.parameters]

    def state(self) -> list[Tensor]:
        """Every tensor that a step changes."""
        return [*self.parameters, *self.momenta]

    @torch.no_grad()
    def step(self, gradients: Sequence[Tensor] | None = None) -> None:
        """Follow the given gradients, or else those that `backward` has left, which are then cleared."""
        if gradients is None:
            gradients = [torch.zeros_like(p) if p.grad is None else p.grad for p in self.parameters]
        # The fused kernels walk through memory, so each gradient must be laid out as its parameter is.
        gradients = [
            gradient if gradient.stride() == p.stride() else torch.empty_like(p).copy_(gradient)
            for p, gradient in zip(self.parameters, gradients, strict=True)
        ]
        self._update(gradients, lr=self.rate, weight_decay=self.decay, fused=True, maximize=False)
        for parameter in self.parameters:
            parameter.grad = None

    @abstractmethod
    def _update(self, gradients: list[Tensor], **options: Any) -> None: ...


class Sgd(Optimiser):
    def __init__(
        self, parameters: Iterable[Tensor], rate: float, momentum: float = 0, decay: float = 0
    ) -> None:
        super().__init__(parameters, rate, momentum, decay)

    def _update(self, gradients: list[Tensor], **options: Any) -> None:
        options |= {"momentum": self.momentum, "dampening": 0, "nesterov": False}
        sgd(self.parameters, gradients, [*self.momenta], **options)


class Adam(Optimiser):
    def __init__(self, parameters: Iterable[Tensor], rate: float, momentum: float = 0.9) -> None:
        super().__init__(parameters, rate, momentum, decay=0)
        self.squares = [torch.zeros_like(parameter) for parameter in self.parameters]
        self.steps = [parameter.new_zeros(()) for parameter in self.parameters]

    def state(self) -> list[Tensor]:
        return [*super().state(), *self.squares, *self.steps]

    def _update(self, gradients: list[Tensor], **options: Any) -> None:
        options |= {"beta1": self.momentum, "beta2": 0.999, "eps": 1e-8, "amsgrad": False}
        adam(self.parameters, gradients, self.momenta, self.squares, [], self.steps, **options)


def shuffled_batches(count: int, size: int, device: torch.device) -> tuple[Tensor, ...]:
    """Every row once, in even batches of at most `size`. None is of one row, which batch norm cannot take."""
    return torch.randperm(count).to(device).tensor_split(batch_count(count, size))


def batch_count(count: int, size: int) -> int:
    return max(1, min(-(-count // size), count // 2))
