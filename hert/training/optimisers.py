"""SGD and Adam, on torch's fused kernels.

They go through its functional API: its optimiser classes import the compiler, which takes longer than
a small fit.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adam import adam
from torch.optim.sgd import sgd


class Optimiser(ABC):
    def __init__(self, parameters: Iterable[Tensor], rate: float) -> None:
        self.parameters, self.rate = list(parameters), rate
        self.momenta = [torch.zeros_like(parameter) for parameter in self.parameters]

    def state(self) -> list[Tensor]:
        """All that a step changes."""
        return [*self.parameters, *self.momenta]

    def take_gradients(self) -> list[Tensor]:
        gradients = [torch.zeros_like(p) if p.grad is None else p.grad for p in self.parameters]
        for parameter in self.parameters:
            parameter.grad = None
        return gradients

    @abstractmethod
    def step(self) -> None:
        """Use up the gradients that `backward` has left."""


class Sgd(Optimiser):
    def __init__(
        self, parameters: Iterable[Tensor], rate: float, momentum: float = 0, decay: float = 0
    ) -> None:
        super().__init__(parameters, rate)
        self.momentum, self.decay = momentum, decay

    @torch.no_grad()
    def step(self) -> None:
        sgd(
            self.parameters,
            self.take_gradients(),
            list(self.momenta) if self.momentum else [None] * len(self.momenta),
            fused=True,
            weight_decay=self.decay,
            momentum=self.momentum,
            lr=self.rate,
            dampening=0,
            nesterov=False,
            maximize=False,
        )


class Adam(Optimiser):
    def __init__(self, parameters: Iterable[Tensor], rate: float, momentum: float = 0.9) -> None:
        super().__init__(parameters, rate)
        self.momentum = momentum
        self.squares = [torch.zeros_like(parameter) for parameter in self.parameters]
        self.steps = [parameter.new_zeros(()) for parameter in self.parameters]

    def state(self) -> list[Tensor]:
        return [*super().state(), *self.squares, *self.steps]

    @torch.no_grad()
    def step(self) -> None:
        adam(
            self.parameters,
            self.take_gradients(),
            self.momenta,
            self.squares,
            [],
            self.steps,
            fused=True,
            amsgrad=False,
            beta1=self.momentum,
            beta2=0.999,
            lr=self.rate,
            weight_decay=0,
            eps=1e-8,
            maximize=False,
        )


def shuffled_batches(count: int, size: int, device: torch.device) -> tuple[Tensor, ...]:
    """Every row once, in even batches of at most `size`. None is of one row, which batch norm cannot take."""
    return torch.randperm(count).to(device).tensor_split(batch_count(count, size))


def batch_count(count: int, size: int) -> int:
    return max(1, min(-(-count // size), count // 2))
