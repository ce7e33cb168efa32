"""What a running job can reach."""

import json
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hert.pipeline.jobs import Job
from hert.pipeline.params import Dataset
from hert.pipeline.plan import shard_names
from hert.storage import layout
from hert.storage.digests import Digests
from hert.storage.layout import at

if TYPE_CHECKING:
    from hert.compute import Compute
    from hert.storage.rows import Rows


@dataclass
class Step:
    job: Job
    datasets: Mapping[str, Dataset]
    digests: Digests
    unfinished: Path  # a folder that outlives an interruption, and is emptied when the job ends
    cache: Path  # a folder that outlives the job too, and is emptied when it is forced
    ingredients_digest: str
    threads: int
    gpu: bool
    held: ExitStack  # released when the job ends

    @property
    def dataset(self) -> Dataset:
        return self.datasets[self.job.dataset]

    @property
    def checkpoints(self) -> Path:
        """A folder for unfinished work that only the same settings and inputs will find again."""
        folder = self.unfinished / self.ingredients_digest
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def file(self, pattern: str, name: str = "") -> Path:
        return at(pattern, self.job.dataset, name)

    def json(self, pattern: str) -> Any:
        return json.loads(self.file(pattern).read_bytes())

    @cached_property
    def shapes(self) -> "Rows":
        from hert.storage.rows import Rows

        return self.held.enter_context(
            Rows(self.file(layout.SHARD, name) for name in shard_names(self.dataset))
        )

    @cached_property
    def compute(self) -> "Compute":
        """Importing torch takes seconds, and claiming a card may wait, so neither is done unless needed."""
        from hert.compute import Compute
        from hert.running.gpus import claim_gpu

        card = self.held.enter_context(claim_gpu()) if self.gpu else None
        return Compute.choose("cpu" if card is None else f"cuda:{card}", self.threads)
