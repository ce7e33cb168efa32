"""The settings of every method. docs/hert.md and docs/hert_plus.md explain them."""

from dataclasses import dataclass, field
from typing import Literal

from hert.methods.compared import settings as compared

DEFAULT_K = 12


@dataclass(frozen=True)
class HreSettings:
    """Hierarchical retrace embedding, HERT's first stage."""

    hidden: int = field(default=1024, metadata={"ge": 1})
    code: int = field(default=512, metadata={"ge": 1})
    epochs: int = field(default=40, metadata={"ge": 0})
    learning_rate: float = field(default=0.1, metadata={"gt": 0})
    autoencoder_weight: float = field(default=0.8, metadata={"ge": 0, "le": 1})  # mu
    sample: int | None = field(default=None, metadata={"ge": 1})  # train on so many objects at most
    retrace_encoding: bool = True
    coarse_loss: bool = True


@dataclass(frozen=True)
class SetSettings:
    """Structured equilibrium tuning, HERT's second stage."""

    width: int = field(default=256, metadata={"ge": 1})
    anchors: int = field(default=128, metadata={"ge": 1})
    epochs: int = field(default=120, metadata={"ge": 0})
    learning_rate: float = field(default=0.001, metadata={"gt": 0})
    unified_weight: float = field(default=0.5, metadata={"ge": 0, "le": 1})  # lambda
    memory_weight: float = field(default=0.9, metadata={"ge": 0, "le": 1})  # eta
    coherent_edges: bool = True
    structure: Literal["hypergraph", "gcn", "mlp"] = "hypergraph"


@dataclass(frozen=True)
class HertSettings:
    k: int | None = field(default=None, metadata={"ge": 1})  # None: the preset's, or else DEFAULT_K
    hre: HreSettings = field(default_factory=HreSettings)
    set: SetSettings = field(default_factory=SetSettings)


@dataclass(frozen=True)
class HertPlusSettings:
    width: int = field(default=128, metadata={"ge": 1})  # dimensions kept of each modality
    weigh_modalities: bool = True
    seen_classes: bool = True  # learn the metric from the training objects' classes
    self_training: bool = True  # and from mutual neighbours among all objects
    coarse_weight: float = field(default=0.8, metadata={"ge": 0})
    coarse_doubt: float = field(default=0.05, metadata={"ge": 0})  # 0 believes every label
    neighbourhood: float = field(
        default=3.0, metadata={"gt": 0, "le": 20}
    )  # ranks over which weights fall by e
    diffusion: float = field(default=0.92, metadata={"ge": 0, "lt": 1})


@dataclass(frozen=True)
class MethodSettings:
    hert: HertSettings = field(default_factory=HertSettings)
    hert_plus: HertPlusSettings = field(default_factory=HertPlusSettings)
    sdml: compared.SDMLSettings = field(default_factory=compared.SDMLSettings)
    cmcl: compared.CMCLSettings = field(default_factory=compared.CMCLSettings)
    mmsae: compared.MMSAESettings = field(default_factory=compared.MMSAESettings)
    trangcn: compared.TranGCNSettings = field(default_factory=compared.TranGCNSettings)
    c2ae: compared.C2AESettings = field(default_factory=compared.C2AESettings)
    hgm2r: compared.HGM2RSettings = field(default_factory=compared.HGM2RSettings)
