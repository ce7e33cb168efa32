"""What a benchmark runs. docs/evaluation.md explains each setting."""

from dataclasses import dataclass, field
from typing import Any

from hert.errors import HertError
from hert.methods.table import METHODS, describe

CONTROLS = tuple(name for name, info in METHODS.items() if info.role == "control")


@dataclass(frozen=True)
class BenchmarkSettings:
    feature_sets: tuple[str, ...] = ("paper", "foundation")
    methods: tuple[str, ...] = tuple(METHODS)
    seeds: int = field(default=3, metadata={"ge": 1})  # how many: they are 0, 1, ...
    held_out: bool = True
    leave_one_out: bool = True
    own_settings: dict[str, dict[str, Any]] = field(default_factory=dict)  # by package.module:function

    def __post_init__(self) -> None:
        for name in self.methods:
            describe(name)  # refuses a mistyped one
        for name in self.own_settings:
            if name in METHODS or name not in self.methods:
                raise HertError(f"own_settings has '{name}', which is not a method of your own in `methods`")

    def families(self) -> dict[str, tuple[str, ...]]:
        """The methods chosen, and always the controls, grouped into the jobs that fit them."""
        families: dict[str, tuple[str, ...]] = {}
        for name in dict.fromkeys((*self.methods, *CONTROLS)):
            family = describe(name).family
            families[family] = (*families.get(family, ()), name)
        return families
