"""Settings of the compared methods. docs/compared-methods.md explains them."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class BranchSettings:
    """The coarse branch, which every compared method has."""

    coarse_code: int = field(default=128, metadata={"ge": 1})
    coarse_epochs: int = field(default=50, metadata={"ge": 0})
    coarse_weight: float = field(default=1.0, metadata={"ge": 0})  # the length of its code in the embedding


@dataclass(frozen=True)
class InductiveSettings(BranchSettings):
    coarse_weight: float = field(default=0.25, metadata={"ge": 0})
    # "by_size": a modality counts in the embedding by the size of its features, as in HERT.
    modalities: Literal["by_size", "equal"] = "by_size"


@dataclass(frozen=True)
class NetworkSettings(InductiveSettings):
    hidden: int = field(default=1024, metadata={"ge": 2})
    code: int = field(default=512, metadata={"ge": 2})
    epochs: int = field(default=1, metadata={"ge": 0})  # more fit the seen classes at the cost of unseen ones
    batch: int = field(default=100, metadata={"ge": 2})
    learning_rate: float = field(default=2e-4, metadata={"gt": 0})


@dataclass(frozen=True)
class SDMLSettings(NetworkSettings):
    pass


@dataclass(frozen=True)
class CMCLSettings(NetworkSettings):
    hidden: int = field(default=256, metadata={"ge": 2})  # of the classifier
    batch: int = field(default=96, metadata={"ge": 2})
    learning_rate: float = field(default=1e-3, metadata={"gt": 0})


@dataclass(frozen=True)
class MMSAESettings(InductiveSettings):
    code: int = field(default=512, metadata={"ge": 1})  # at most; C seen classes give C - 1
    alternations: int = field(default=5, metadata={"ge": 1})


@dataclass(frozen=True)
class TranGCNSettings(NetworkSettings):
    hidden: int = field(default=512, metadata={"ge": 2})
    code: int = field(default=256, metadata={"ge": 2})


@dataclass(frozen=True)
class C2AESettings(NetworkSettings):
    pass


@dataclass(frozen=True)
class HGM2RSettings(BranchSettings):
    k: int | None = field(default=None, metadata={"ge": 1})  # None: the preset's, or else 12
    hidden: int = field(default=1024, metadata={"ge": 2})
    code: int = field(default=512, metadata={"ge": 2})
    autoencoder_epochs: int = field(default=40, metadata={"ge": 0})
    autoencoder_learning_rate: float = field(default=0.1, metadata={"gt": 0})
    width: int = field(default=256, metadata={"ge": 2})
    anchors: int = field(default=128, metadata={"ge": 1})
    epochs: int = field(default=120, metadata={"ge": 0})
    learning_rate: float = field(default=1e-3, metadata={"gt": 0})
