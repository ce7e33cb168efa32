"""Search indexes that Snakemake builds in shards: their section of params.yaml, and the files of their jobs.

An index keeps its own record of what it was made from, so these jobs have no receipts or DVC stages.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hert.pipeline.state import STATE
from hert.storage.atomic import write_text

INDEXES = Path("indexes")
WORK = f"{STATE.as_posix()}/indexes/{{index}}"
BACKLOG = f"{WORK}/backlog.json"  # the files that the index lacks
SHARD_NAMES = f"{WORK}/shards.json"  # the shards that this run makes
SHARDS = f"{WORK}/shards"
SHARD_MADE = f"{WORK}/{{name}}.made"
JOINED = f"{WORK}/joined"


@dataclass(frozen=True)
class ShardedIndex:
    path: Path  # the folder of meshes
    out: Path | None = None  # None: indexes/<name>
    shards: int = field(default=8, metadata={"ge": 1, "le": 4096})
    settings: dict[str, Any] = field(default_factory=dict)  # those of `hert index --set`

    def folder(self, name: str) -> Path:
        if self.out:
            return self.out
        write_text(INDEXES / ".gitignore", "*\n")  # here, since an older workspace's own does not name it
        return INDEXES / name

    def shard_names(self, waiting: int, indexed: int) -> list[str]:
        """Empty if less than one shard's share of the files is waiting: one job then does them sooner."""
        return [f"{number:02}" for number in range(self.shards)] if waiting * self.shards > indexed else []
