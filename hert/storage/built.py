"""Reading `data/<set>`, the folder that the pipeline builds, from outside a run."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hert.errors import HertError
from hert.storage import layout
from hert.storage.entries import Entry, read_entries
from hert.storage.layout import at
from hert.storage.rows import Rows


@dataclass(frozen=True)
class BuiltSet:
    folder: Path

    def file(self, pattern: str, name: str = "") -> Path:
        return self.folder / at(pattern, "", name).relative_to("data")

    def exists(self) -> bool:
        """True once a build has begun here, whether or not it got as far as the views."""
        return self.file(layout.CATALOG).is_file() or self.file(layout.SHAPE_KEYS).is_file()

    @property
    def workspace(self) -> Path:
        return self.folder.parent.parent

    def params(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """params.yaml, and this set's own entry in it. Both are empty once the set has left its workspace."""
        from ruamel.yaml import YAML, YAMLError

        file = self.workspace / "params.yaml"
        try:
            common = YAML(typ="safe").load(file)
            return common, dict(common["datasets"][self.folder.name])
        except (FileNotFoundError, KeyError):
            return {}, {}
        except (YAMLError, TypeError, ValueError) as error:
            raise HertError(f"{file} cannot be read: {error}") from error

    def receipt(self, stage: str, name: str = "") -> dict[str, Any] | None:
        """What a job's outputs were made from, which params.yaml may no longer say."""
        found = self.folder.glob(f"*/{layout.receipt_name(stage, name)}")
        return next((json.loads(path.read_bytes()) for path in found), None)

    def entries(self) -> list[Entry]:
        self._require_shapes()
        return sorted(read_entries(self.file(layout.SCREENED)))

    def shapes(self) -> Rows:
        self._require_shapes()
        rows = Rows(sorted(self.file(layout.SHARD).parent.glob("[!.]*.h5")))
        if not rows.ids:
            raise HertError(f"{self.folder} has no views, points or voxels: it was built from features alone")
        if rows.keys != json.loads(self.file(layout.SHAPE_KEYS).read_bytes()):
            raise HertError(f"the last build of {self.folder} did not finish: run `snakemake preprocess`")
        return rows

    def _require_shapes(self) -> None:
        if not self.file(layout.SHAPE_KEYS).is_file():
            raise HertError(
                f"{self.folder} is not a built data set, as data/<set> after `snakemake preprocess`"
            )
