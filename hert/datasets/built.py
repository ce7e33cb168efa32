"""Reading `data/<set>`, the folder that the pipeline builds, from outside a run."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hert.datasets.catalog import Entry, read_entries
from hert.errors import HertError
from hert.pipeline import stages
from hert.pipeline.jobs import at
from hert.storage.rows import Rows


@dataclass(frozen=True)
class BuiltSet:
    folder: Path

    def file(self, pattern: str, name: str = "") -> Path:
        return self.folder / at(pattern, "", name).relative_to("data")

    def exists(self) -> bool:
        """True once a build has begun here, whether or not it got as far as the views."""
        return self.file(stages.receipt_pattern("label")).is_file() or self.file(stages.SHAPE_KEYS).is_file()

    def receipt(self, stage: str, name: str = "") -> dict[str, Any] | None:
        """What a job's outputs were made from, which params.yaml may no longer say."""
        path = self.file(stages.receipt_pattern(stage), name)
        return json.loads(path.read_bytes()) if path.is_file() else None

    def entries(self) -> list[Entry]:
        self._require_shapes()
        return sorted(read_entries(self.file(stages.SCREENED)))

    def shapes(self) -> Rows:
        self._require_shapes()
        rows = Rows(sorted(self.file(stages.SHARD).parent.glob("[!.]*.h5")))
        if not rows.ids:
            raise HertError(f"{self.folder} has no views, points or voxels: it was built from features alone")
        if rows.keys != json.loads(self.file(stages.SHAPE_KEYS).read_bytes()):
            raise HertError(f"the last build of {self.folder} did not finish: run `snakemake preprocess`")
        return rows

    def _require_shapes(self) -> None:
        if not self.file(stages.SHAPE_KEYS).is_file():
            raise HertError(
                f"{self.folder} is not a built data set, as data/<set> after `snakemake preprocess`"
            )
