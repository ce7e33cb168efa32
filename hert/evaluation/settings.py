"""What a benchmark runs. docs/evaluation.md explains each setting."""

from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from hert.methods.settings import MethodSettings
from hert.methods.table import METHODS, describe
from hert.running.plugins import check_own_settings, plain_name

CONTROLS = tuple(name for name, info in METHODS.items() if info.role == "control")
ENOUGH_SEEDS = 10


@dataclass(frozen=True)
class BenchmarkSettings:
    feature_sets: tuple[str, ...] = ("paper", "foundation")
    methods: tuple[str, ...] = tuple(METHODS)
    baseline: str | None = None  # what methods are tested against; None: the best control
    seeds: int = field(default=ENOUGH_SEEDS, metadata={"ge": 1})  # how many: they are 0, 1, ...
    held_out: bool = True
    leave_one_out: bool = True
    own_settings: dict[str, dict[str, Any]] = field(default_factory=dict)  # of users' own methods

    def __post_init__(self) -> None:
        fitted = [name for family in self.families().values() for name in family]  # refuses a mistyped name
        check_own_settings("benchmark.own_settings", self.own_settings, fitted)

    def families(self) -> dict[str, tuple[str, ...]]:
        """The methods chosen, the controls and the baseline, grouped into the jobs that fit them."""
        families: dict[str, tuple[str, ...]] = {}
        for name in dict.fromkeys((*self.methods, *CONTROLS, *filter(None, [self.baseline]))):
            family = describe(name).family
            families[family] = (*families.get(family, ()), name)
        return families

    def settings_of(self, name: str, methods: MethodSettings) -> Any:
        """What `Run.settings` holds for this method: its section, or a dict for a user's own."""
        if section := describe(name).section:
            return getattr(methods, section)
        return deepcopy(self.own_settings.get(name) or self.own_settings.get(plain_name(name), {}))
