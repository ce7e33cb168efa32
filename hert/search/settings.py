"""The settings that an index records, and that its queries then use."""

from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Literal

from hert.backbones.settings import FoundationSettings
from hert.methods.settings import HertPlusSettings
from hert.preprocessing.settings import PreprocessSettings, Up

Unit = Literal["mm", "cm", "m", "in"]

MILLIMETRES: dict[Unit, float] = {"mm": 1, "cm": 10, "m": 1000, "in": 25.4}
# glTF prescribes metres, and the STEP reader converts. No other format that we read has a unit.
FORMAT_UNITS: dict[str, Unit] = {".glb": "m", ".step": "mm", ".stp": "mm"}


@dataclass(frozen=True)
class IndexSettings:
    up: Up = "unknown"
    unit: Unit = "mm"  # of the files whose format has none
    seconds_per_mesh: float = field(default=300, metadata={"gt": 0})  # a mesh that takes longer is rejected
    exact_up_to: int = field(default=250_000, metadata={"ge": 0})  # parts; a larger index draws a shortlist
    preprocess: PreprocessSettings = field(default_factory=PreprocessSettings)
    foundation: FoundationSettings = field(default_factory=FoundationSettings)
    hert_plus: HertPlusSettings = field(default_factory=HertPlusSettings)


def millimetres(name: str, unit: Unit) -> float:
    """The length of one of this file's units."""
    return MILLIMETRES[FORMAT_UNITS.get(PurePath(name).suffix.lower(), unit)]
