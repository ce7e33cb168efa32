"""Converting an index of format version 1: one HDF5 file, a shard with the fitted model beside its rows."""

import json
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hert.errors import HertError
from hert.progress import progress
from hert.running.validation import validate
from hert.search.finding.vectors import vector_columns
from hert.search.settings import IndexSettings
from hert.search.shapes import Shape
from hert.search.spec import EmbeddingSpec
from hert.search.store.database import DamagedIndex
from hert.search.store.record import Record, write_record
from hert.search.store.writer import File, Writer, new_generation
from hert.storage.hdf5 import read_strings
from hert.storage.rows import Shard
from hert.storage.seal import intact

EXACT_UP_TO = 250_000  # the default of version 1


def convert(file: Path, folder: Path) -> Record:
    """Fill the database in `folder`, in one transaction. The fit is kept, so the answers stay the same."""
    if not intact(file):
        raise DamagedIndex(file)
    shard = Shard(file)
    with shard.file as stored, closing(Writer(folder)) as writer, writer.database.transaction(durable=True):
        record = replace(_record(file, json.loads(stored.attrs["record"])), files=len(shard.ids))
        for row, key in progress(enumerate(shard.keys), "converting the index", len(shard.keys)):
            writer.shapes.add(key, [_shape(shard, row, record.spec)])
        files = dict(zip(shard.ids, map(File, shard.keys, read_strings(stored, "coarse")), strict=True))
        writer.put_files(files | {path: File("", cause=cause) for path, cause in shard.rejected.items()})
        fit = {name: stored["ranking"][name][()] for name in ("mean", "projection", "weights")}
        centres, vectors = vector_columns(
            stored["ranking/points"][()], stored["ranking/embedding"][()], record.spec.settings.exact_up_to
        )
        record = writer.start_over(record, fit | centres, writer.entries(shard.ids), vectors)
        write_record(writer.database, record)
    return record


def _shape(shard: Shard, row: int, spec: EmbeddingSpec) -> Shape:
    arrays = {name: shard.read(name, row) for name in shard.arrays}
    return Shape(
        features={name: arrays.get(name, arrays.get("features")) for name in spec.networks},  # type: ignore[misc]
        thumbnail=arrays["thumbnail"],
        extents=arrays["extents"],
        signature=None if np.isnan(arrays["signature"]).any() else arrays["signature"],
        share=arrays["share"].item() if "share" in arrays else 1.0,
    )


def _record(file: Path, plain: dict[str, Any]) -> Record:
    given = [_of_recipe(plain["recipe"])] if "recipe" in plain else [plain["spec"], *plain["older_specs"]]
    try:
        spec, *older = (validate(EmbeddingSpec, each) for each in given)
    except HertError as error:
        raise HertError(f"{file} has settings that this release does not know: {error}") from error
    if spec.settings.exact_up_to == EXACT_UP_TO:
        spec = replace(spec, settings=replace(spec.settings, exact_up_to=IndexSettings.exact_up_to))
    return Record(spec, plain["meshes"], tuple(older), file.stat().st_mtime, generation=new_generation())


def _of_recipe(recipe: dict[str, Any]) -> dict[str, Any]:
    """Release 0.1.0 had one backbone, and took each file whole."""
    preprocessing, backbone, method = recipe["code_version"]
    return {
        "settings": recipe["settings"] | {"backbones": ["foundation"]},
        "networks": {"foundation": {"version": backbone, "weights": recipe["weights"]}},
        "preprocessing_version": preprocessing,
        "isolation_version": 0,
        "method_version": method,
    }
