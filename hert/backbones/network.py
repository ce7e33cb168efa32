"""What the backbones that can be trained have in common."""

from abc import ABC, abstractmethod

from torch import Tensor, nn

from hert.errors import HertError


class Trainable(nn.Module, ABC):
    """Takes a batch of stored arrays to B x `width` features."""

    width: int

    def forward(self, batch: Tensor, augment: bool = False) -> Tensor:
        prepared = self.prepare(batch)
        return self.encode(self.augment(prepared) if augment else prepared)

    def prepare(self, batch: Tensor) -> Tensor:
        """Stored arrays -> the network's input."""
        return batch.float()

    def augment(self, batch: Tensor) -> Tensor:
        """A random variant of each prepared object, drawn from torch's generator."""
        return batch

    @abstractmethod
    def encode(self, batch: Tensor) -> Tensor: ...

    def head(self, classes: int) -> nn.Module:
        """The classifier that is trained on the features and then thrown away."""
        if not hasattr(self, "width"):
            raise HertError(f"the backbone '{name_of(self)}' must set `width`, the length of its features")
        return nn.Linear(self.width, classes)


def name_of(backbone: nn.Module) -> str:
    """`package.module:Class`, which is how users name a backbone of their own."""
    return f"{type(backbone).__module__}:{type(backbone).__qualname__}"


def features_of(backbone: nn.Module, batch: Tensor, *arguments: bool) -> Tensor:
    """The backbone's output in float32, which must be one vector for each object."""
    features = backbone(batch, *arguments)
    shape = tuple(features.shape) if isinstance(features, Tensor) else ()
    width = getattr(backbone, "width", "d") if isinstance(backbone, Trainable) else "d"
    if len(shape) != 2 or shape[0] != len(batch) or shape[1] == 0 or width not in ("d", shape[1]):
        raise HertError(
            f"the backbone '{name_of(backbone)}' must return a tensor of shape ({len(batch)}, {width}) for a "
            f"batch of shape {tuple(batch.shape)}, not {shape or type(features).__name__}"
        )
    return features.float()
