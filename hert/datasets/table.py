"""The data sets that hert knows by name."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple


class Counts(NamedTuple):
    train: int
    query: int
    target: int


@dataclass(frozen=True)
class Preset:
    up: Literal["y", "z", "unknown"]
    k: int  # neighbours in the hypergraph
    # "so": the paper's Table 5. "os": the open-set data set that it was cut from.
    counts: dict[str, Counts] = field(default_factory=dict)


PRESETS = {
    "demo": Preset("z", 8),
    "so-esb": Preset("unknown", 12, {"so": Counts(98, 96, 361), "os": Counts(98, 120, 452)}),
    "so-ntu": Preset("unknown", 10, {"so": Counts(378, 216, 1016), "os": Counts(378, 270, 1271)}),
    "so-mn40": Preset("z", 50, {"so": Counts(2821, 128, 7463), "os": Counts(2821, 160, 9329)}),
    "so-abo": Preset("y", 50, {"so": Counts(1082, 68, 4364), "os": Counts(1082, 85, 5455)}),
}
