"""The state of an index, which each update replaces."""

import json
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from hert.errors import HertError
from hert.search.settings import IndexSettings
from hert.search.spec import EmbeddingSpec, Network
from hert.search.store.database import Database, sealed
from hert.storage.columns import Column, Layout


@dataclass(frozen=True)
class Record:
    spec: EmbeddingSpec
    meshes: str | None  # the indexed folder, relative to the index
    older_specs: tuple[EmbeddingSpec, ...] = ()  # of parts that were kept while their files were away
    scanned: float = 0.0  # when the last update that changed anything began
    labels: str | None = None  # the stamp of labels.csv; "" if there is none, and None if it must be read
    generation: str = ""  # another for each state that a reader can tell apart
    layout: Layout | None = None  # None until a model has been fitted
    files: int = 0  # that have parts
    fitted: int = 0  # the rows that the model was fitted to; later ones have joined it

    @property
    def specs(self) -> tuple[EmbeddingSpec, ...]:
        return self.spec, *self.older_specs

    def meshes_from(self, index: Path) -> Path | None:
        return (index.resolve() / self.meshes).resolve() if self.meshes else None


def write_record(database: Database, record: Record) -> None:
    database.rows("DELETE FROM record")
    database.rows("INSERT INTO record VALUES (?)", sealed(json.dumps(asdict(record)).encode()))


def read_record(database: Database) -> Record | None:
    """Without pydantic, whose import would cost a search a tenth of a second."""
    if not (blob := database.version and database.value("SELECT json FROM record")):
        return None
    plain = json.loads(database.unsealed(blob))
    try:
        if layout := plain["layout"]:
            layout = Layout(**layout | {"columns": {k: Column(**v) for k, v in layout["columns"].items()}})
        specs = {"spec": _spec(plain["spec"]), "older_specs": tuple(map(_spec, plain["older_specs"]))}
        return Record(**plain | specs | {"layout": layout})
    except TypeError as error:
        raise HertError(f"{database.path} has settings that this release does not know: {error}") from error


def _spec(plain: dict[str, Any]) -> EmbeddingSpec:
    settings = plain["settings"] | {"backbones": tuple(plain["settings"]["backbones"])}
    for section in fields(IndexSettings):
        if callable(section.default_factory) and section.name in settings:
            settings[section.name] = section.default_factory(**settings[section.name])
    networks = {name: Network(**network) for name, network in plain["networks"].items()}
    typed: dict[str, Any] = {"settings": IndexSettings(**settings), "networks": networks}
    return EmbeddingSpec(**plain | typed)
