"""What a method is given and what it gives back."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from hert.compute import Compute
from hert.storage.digests import digest_of


@dataclass(frozen=True)
class Objects:
    """What may be known of any object: its features and its coarse labels."""

    features: dict[str, np.ndarray]  # modality -> N x d float32
    coarse: np.ndarray  # N x levels int64, the broadest level first; -1 where unknown

    def __len__(self) -> int:
        return len(self.coarse)

    def __getitem__(self, rows: np.ndarray | slice) -> "Objects":
        return Objects({name: values[rows] for name, values in self.features.items()}, self.coarse[rows])


@dataclass(frozen=True)
class Task:
    """The objects to fit on. Fine labels exist here for training objects alone."""

    objects: Objects
    train: np.ndarray  # the rows of the training objects
    train_fine: np.ndarray  # their fine classes, numbered from 0
    coarse_classes: tuple[int, ...]  # how many classes each level has; () without coarse labels


@dataclass(frozen=True)
class Run:
    """One fit's seed, settings and hardware."""

    seed: int
    settings: Any  # the method's section of MethodSettings; a dict for a user's own method
    compute: Compute
    # Methods of one family, fitted on the same task with the same seed, leave common work here.
    shared: dict[Hashable, Any] = field(default_factory=dict)
    checkpoints: Path | None = None  # a folder of this family's, task's and seed's that outlives a kill

    def checkpoint(self, stage: object) -> Path | None:
        """The file for one stage of training. Its name or its settings tell it from the family's others."""
        return self.checkpoints and self.checkpoints / f"{digest_of(repr(stage))[:16]}.safetensors"


@dataclass(frozen=True)
class Fitted:
    """Retrieval is by the cosine of embeddings."""

    embedding: np.ndarray  # a row for each of the task's objects
    embed: Callable[[Objects], np.ndarray]  # for new objects, each as if it were the only one
    losses: dict[str, list[float]] = field(default_factory=dict)  # training stage -> loss by epoch


Method = Callable[[Task, Run], Fitted]


def declare(
    name: str, *, coarse_labels: bool = True, retrieval_set: bool = True, seeded: bool = True
) -> Callable[[Method], Method]:
    """Give a method of your own its name in tables, and say what it uses. It is given nothing else."""

    def decorate(method: Any) -> Method:
        method.declared = {
            "label": name,
            "uses_coarse": coarse_labels,
            "transductive": retrieval_set,
            "seeded": seeded,
        }
        return method

    return decorate
