"""Settings of the compared methods. In each, `hidden` and `code` are the widths of the layers."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class NetworkSettings:
    hidden: int = field(default=1024, metadata={"ge": 2})
    code: int = field(default=512, metadata={"ge": 2})
    epochs: int = field(default=100, metadata={"ge": 0})
    batch: int = field(default=100, metadata={"ge": 2})
    learning_rate: float = field(default=2e-4, metadata={"gt": 0})


@dataclass(frozen=True)
class SDMLSettings(NetworkSettings):
    epochs: int = field(default=200, metadata={"ge": 0})


@dataclass(frozen=True)
class CMCLSettings(NetworkSettings):
    hidden: int = field(default=256, metadata={"ge": 2})  # of the classifier
    batch: int = field(default=96, metadata={"ge": 2})
    learning_rate: float = field(default=1e-3, metadata={"gt": 0})


@dataclass(frozen=True)
class MMSAESettings(NetworkSettings):
    pass


@dataclass(frozen=True)
class TranGCNSettings(NetworkSettings):
    hidden: int = field(default=512, metadata={"ge": 2})
    code: int = field(default=256, metadata={"ge": 2})


@dataclass(frozen=True)
class C2AESettings(NetworkSettings):
    pass


@dataclass(frozen=True)
class HGM2RSettings:
    hidden: int = field(default=1024, metadata={"ge": 2})
    code: int = field(default=512, metadata={"ge": 2})
    embedding: int = field(default=256, metadata={"ge": 2})
    anchors: int = field(default=128, metadata={"ge": 1})
    k: int | None = field(default=None, metadata={"ge": 1})  # None means 12
    autoencoder_epochs: int = field(default=40, metadata={"ge": 0})
    epochs: int = field(default=120, metadata={"ge": 0})
