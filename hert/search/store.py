"""The one file of an index. It is replaced whole, so a reader has the old index or the new.

It is a shard (hert.storage.rows) with the arrays features, signature, extents and thumbnail, and besides:

attribute record   JSON: the recipe, the meshes' folder relative to the index, a hash of all the contents
coarse, extents    of each part; extents in millimetres
ranking/<name>     the arrays that queries are compared with
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import h5py
import numpy as np

from hert.errors import HertError
from hert.running.validation import validate
from hert.search.recipe import Recipe
from hert.storage.hdf5 import create_hdf5, write_strings
from hert.storage.rows import Shard
from hert.storage.seal import intact

INDEX_FILE = "hert-index.h5"


class DamagedIndex(HertError):
    pass


@dataclass(frozen=True)
class Record:
    recipe: Recipe
    meshes: str | None
    contents: str


def open_store(folder: Path) -> tuple[Shard, Record]:
    path = folder / INDEX_FILE
    if not path.is_file():
        raise HertError(f"{folder} is not a finished index: make one with `hert index FOLDER --out INDEX`")
    if not intact(path):
        raise DamagedIndex(f"{path} is damaged: run `hert index` again")
    shard = Shard(path)
    try:
        return shard, validate(Record, json.loads(shard.file.attrs["record"]))
    except HertError as error:
        raise HertError(f"{path} has settings that this release does not know: {error}") from error


def write_store(
    folder: Path,
    record: Record,
    rows: h5py.File,
    coarse: Sequence[str],
    extents: np.ndarray,
    ranking: Mapping[str, np.ndarray],
) -> None:
    with create_hdf5(folder / INDEX_FILE, sealed=True) as file:
        file.attrs["record"] = json.dumps(asdict(record))
        for name in rows:
            file.copy(rows[name], name)
        write_strings(file, "coarse", coarse)
        file["extents"] = extents
        for name, array in ranking.items():
            file[f"ranking/{name}"] = array
