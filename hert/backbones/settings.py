"""Settings of the backbones."""

from dataclasses import dataclass, field
from typing import Any, Literal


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
    views: int = field(default=4, metadata={"ge": 1, "le": 12})  # how many of the views are embedded
    size: int = field(default=224, metadata={"ge": 56, "le": 1036})  # unless the model has a fixed size
    background: Literal["merge", "keep"] = "merge"  # DINOv2 alone can merge blank patches


@dataclass(frozen=True)
class SiglipSettings:
    model: str = "google/siglip2-base-patch16-224"  # a name on the model hub, or a folder
    views: int = field(default=2, metadata={"ge": 1, "le": 12})
    background: Literal["merge", "keep"] = "merge"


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
