"""Settings of the backbones."""

from dataclasses import dataclass, field
from typing import Any, Literal

from hert.errors import HertError
from hert.preprocessing.settings import VIEWS

# Other methods than hert_plus count a modality by the size of its features, and views should count for more.
GEOMETRY_LENGTH = 0.8


@dataclass(frozen=True)
class TrainingSettings:
    """SGD with momentum 0.9 and a cosine schedule."""

    epochs: int = field(default=40, metadata={"ge": 1})
    batch: int = field(default=32, metadata={"ge": 2})
    learning_rate: float = field(default=0.01, metadata={"gt": 0})
    weight_decay: float = field(default=5e-4, metadata={"ge": 0})
    augment: bool = True


@dataclass(frozen=True)
class MVCNNSettings(TrainingSettings):
    model: str = "microsoft/resnet-18"  # a hub name or a folder
    size: int = field(default=224, metadata={"ge": 32, "le": 1024})  # views are resized to it
    trainable: Literal["none", "last_stage", "all"] = "none"  # the authors fine-tune all
    learning_rate: float = field(default=1e-3, metadata={"gt": 0})


@dataclass(frozen=True)
class PointNetSettings(TrainingSettings):
    epochs: int = field(default=50, metadata={"ge": 1})


@dataclass(frozen=True)
class ShapeNetsSettings(TrainingSettings):
    pass


@dataclass(frozen=True)
class FoundationSettings:
    model: str = "facebook/dinov2-small"  # a name on the model hub, or a folder
    views: int | tuple[int, ...] = 4  # how many of the views are embedded, or a list of which, from 0
    size: int = field(default=224, metadata={"ge": 56, "le": 1036})  # unless the model has a fixed size
    background: Literal["merge", "keep"] = "merge"  # DINOv2 alone can merge blank patches

    def __post_init__(self) -> None:
        if isinstance(self.views, list):  # as JSON gives it
            object.__setattr__(self, "views", tuple(self.views))
        numbers = self.views if isinstance(self.views, tuple) else [self.views - 1]
        if isinstance(self.views, bool) or not numbers or not set(numbers) <= set(range(VIEWS)):
            raise HertError(
                f"foundation.views: give a count from 1 to {VIEWS}, or a list of views from 0 to {VIEWS - 1}"
            )

    def chosen(self, available: int) -> list[int]:
        if isinstance(self.views, tuple):
            return [view * available // VIEWS for view in self.views]
        return _evenly(self.views, available)


@dataclass(frozen=True)
class SiglipSettings:
    model: str = "google/siglip2-base-patch16-224"  # a name on the model hub, or a folder
    views: int = field(default=2, metadata={"ge": 1, "le": 12})
    background: Literal["merge", "keep"] = "merge"

    def chosen(self, available: int) -> list[int]:
        """Two views are taken at right angles, since opposite sides of most things look alike."""
        return _evenly(4, available)[::3] if self.views == 2 else _evenly(self.views, available)


def _evenly(count: int, available: int) -> list[int]:
    """From the second view on: the first looks squarely at one side and shows the least."""
    return [(1 + step * available // count) % available for step in range(count)]


@dataclass(frozen=True)
class GeometrySettings:
    pass


@dataclass(frozen=True)
class BackboneSettings:
    seed: int = field(default=0, metadata={"ge": 0, "lt": 2**32})
    mvcnn: MVCNNSettings = field(default_factory=MVCNNSettings)
    pointnet: PointNetSettings = field(default_factory=PointNetSettings)
    shapenets: ShapeNetsSettings = field(default_factory=ShapeNetsSettings)
    foundation: FoundationSettings = field(default_factory=FoundationSettings)
    siglip: SiglipSettings = field(default_factory=SiglipSettings)
    geometry: GeometrySettings = field(default_factory=GeometrySettings)
    # The other modalities of the feature set `foundation`.
    beside_foundation: tuple[Literal["geometry", "siglip"], ...] = ("geometry", "siglip")
    own_settings: dict[str, dict[str, Any]] = field(default_factory=dict)  # of users' own backbones
