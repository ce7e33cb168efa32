"""What the backbones that can be trained have in common."""

from abc import ABC, abstractmethod

from torch import Tensor, nn


class Trainable(nn.Module, ABC):
    """Takes a batch of stored arrays to B x `width` features."""

    width: int

    def forward(self, batch: Tensor, augment: bool = False) -> Tensor:
        prepared = self.prepare(batch)
        return self.encode(self.augment(prepared) if augment else prepared)

    @abstractmethod
    def prepare(self, batch: Tensor) -> Tensor:
        """Stored arrays -> the network's input."""

    @abstractmethod
    def augment(self, batch: Tensor) -> Tensor:
        """A random variant of each prepared object, drawn from torch's generator."""

    @abstractmethod
    def encode(self, batch: Tensor) -> Tensor: ...

    def head(self, classes: int) -> nn.Module:
        """The classifier that is trained on the features and then thrown away."""
        return nn.Linear(self.width, classes)
