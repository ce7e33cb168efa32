"""One job of a stage, with all that its result depends on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hert.pipeline import stages
from hert.storage.layout import at


@dataclass(frozen=True)
class Job:
    stage: str
    dataset: str = ""
    name: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)
    inputs: Sequence[Path] = ()  # other jobs' outputs
    sources: Mapping[str, Path] = field(default_factory=dict)  # the user's files and folders, by role
    versions: Mapping[str, int] = field(default_factory=dict)  # of the backbone or the methods that it runs

    @property
    def key(self) -> tuple[str, str, str]:
        return self.stage, self.dataset, self.name

    @property
    def outputs(self) -> list[Path]:
        return [at(output, self.dataset, self.name) for output in stages.STAGES[self.stage].outputs]

    @property
    def receipt(self) -> Path:
        return at(stages.receipt_pattern(self.stage), self.dataset, self.name)

    def __str__(self) -> str:
        return " ".join(filter(None, self.key))
