"""The settings that an index records, and that its queries then use."""

from dataclasses import dataclass, field, fields
from functools import partial
from typing import Literal

from hert.backbones.settings import (
    BackboneSettings,
    FoundationSettings,
    GeometrySettings,
    MVCNNSettings,
    SiglipSettings,
)
from hert.backbones.table import BACKBONES
from hert.errors import HertError
from hert.methods.settings import HertPlusSettings
from hert.preprocessing.formats import unit_of
from hert.preprocessing.settings import PreprocessSettings, Up

Unit = Literal["mm", "cm", "m", "in"]

MILLIMETRES: dict[Unit, float] = {"mm": 1, "cm": 10, "m": 1000, "in": 25.4}


@dataclass(frozen=True)
class IndexSettings:
    """A backbone can serve an index if it needs no training and has a section here."""

    up: Up = "unknown"
    unit: Unit = "mm"  # of the files whose format has none
    seconds_per_mesh: float = field(default=300, metadata={"gt": 0})  # a mesh that takes longer is rejected
    exact_up_to: int = field(default=20_000, metadata={"ge": 0})  # rows that a query is compared with
    backbones: tuple[str, ...] = ("foundation", "geometry")
    preprocess: PreprocessSettings = field(default_factory=PreprocessSettings)
    foundation: FoundationSettings = field(
        default_factory=partial(FoundationSettings, views=(1, 7, 10), size=182)
    )
    siglip: SiglipSettings = field(default_factory=SiglipSettings)
    geometry: GeometrySettings = field(default_factory=GeometrySettings)
    mvcnn: MVCNNSettings = field(default_factory=MVCNNSettings)
    hert_plus: HertPlusSettings = field(default_factory=HertPlusSettings)

    def __post_init__(self) -> None:
        usable = [name for name in backbone_sections() if not BACKBONES[name].trains(self.of_backbones)]
        if not self.backbones or not set(self.backbones) <= set(usable):
            raise HertError(f"backbones: list one or more that need no training: {', '.join(usable)}")

    @property
    def of_backbones(self) -> BackboneSettings:
        return BackboneSettings(**{name: getattr(self, name) for name in backbone_sections()})

    def model_of(self, backbone: str) -> str | None:
        return getattr(getattr(self, backbone), "model", None)


def backbone_sections() -> list[str]:
    return [section.name for section in fields(IndexSettings) if section.name in BACKBONES]


def millimetres(name: str, unit: Unit) -> float:
    """The length of one of this file's units."""
    return MILLIMETRES[unit_of(name) or unit]
