"""What can be indexed: a folder of meshes, or a data set that the pipeline has built."""

import os
import posixpath
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from hert.datasets.labels import LABELS_FILE, read_labels, top_file
from hert.errors import HertError
from hert.parallel import ordered_map
from hert.pipeline import stages
from hert.pipeline.params import PARAMS, read_params, resolve
from hert.preprocessing.files import find_meshes, walk_files
from hert.preprocessing.formats import MESH_SUFFIXES
from hert.preprocessing.settings import PreprocessSettings
from hert.running.workers import Workers
from hert.search.encoder import BACKBONE, Encoder, row_of
from hert.search.recipe import Recipe
from hert.storage import layout
from hert.storage.built import BuiltSet
from hert.storage.digests import Digests
from hert.storage.rows import Rows
from hert.storage.shards import Row

UNREAD_SUFFIXES = (
    ".3mf",
    ".catpart",
    ".fbx",
    ".gltf",
    ".iges",
    ".igs",
    ".ipt",
    ".jt",
    ".prt",
    ".sldprt",
    ".x_t",
)


@dataclass(frozen=True)
class Source:
    meshes: Path | None  # the folder that paths start at, if it is known
    shape_keys: dict[str, str]  # by path
    coarse: dict[str, str]
    make: Callable[[list[str]], Iterator[Row | str]]
    rejected: dict[str, str] = field(default_factory=dict)  # before indexing began
    notes: list[str] = field(default_factory=list)


def from_folder(folder: Path, recipe: Recipe, digests: Digests, threads: int) -> Source:
    # A name that is not UTF-8 is indexed with its odd bytes spelled out.
    files = {
        os.fsencode(path).decode(errors="backslashreplace"): folder / path for path in find_meshes(folder)
    }
    if not files:
        raise HertError(f"{folder} holds no mesh file ({', '.join(MESH_SUFFIXES)})")

    contents = dict(zip(files, ordered_map(digests.of, files.values(), threads), strict=True))
    digests.save()

    def make(paths: list[str]) -> Iterator[Row | str]:
        with Workers(threads, recipe.settings.seconds_per_mesh) as workers:
            rows = ordered_map(
                Encoder(recipe, workers, threads).encode, map(files.__getitem__, paths), threads
            )
            for path, row in zip(paths, rows, strict=True):
                yield (
                    row if digests.of(files[path]) == contents[path] else "changed while it was being indexed"
                )

    coarse, notes = {path: posixpath.dirname(path) for path in files}, []
    if unread := [path for path in walk_files(folder) if path.lower().endswith(UNREAD_SUFFIXES)]:
        notes.append(f"3D files in formats that are not read: {len(unread):,}, such as {min(unread)}")
    if labels := top_file(folder, LABELS_FILE):
        try:
            coarse |= {entry.path: entry.coarse for entry in read_labels(labels, list(files)) if entry.coarse}
        except HertError as error:  # searching needs no labels, so they must not stand in its way
            notes.append(f"Folders stand for classes, since the labels cannot be used: {error}")
    shape_keys = {path: recipe.shaper.key(path, content) for path, content in contents.items()}
    return Source(folder, shape_keys, coarse, make, notes=notes)


def settings_of(built: BuiltSet) -> dict[str, Any]:
    """The index settings that reproduce the set's views and, if it has them, its features."""
    built.entries()  # refuses a set whose build has not got that far
    if not (shaped := built.receipt("shard", "00")):
        raise HertError(f"{built.folder} has no views to index: it was built from features alone")
    preprocess = {setting.name: shaped["settings"][setting.name] for setting in fields(PreprocessSettings)}
    settings = {"up": shaped["settings"]["up"], "preprocess": preprocess}
    if embedded := built.receipt("embed", BACKBONE):
        settings["foundation"] = foundation = embedded["settings"]
        if "model" in embedded["sources"]:
            foundation["model"] = str(_workspace(built) / foundation["model"])
    if dataset := _listed(built):
        settings["hert_plus"] = asdict(dataset.methods.hert_plus)
    return settings


def from_built_set(built: BuiltSet, recipe: Recipe, digests: Digests, threads: int) -> Source:
    coarse = {entry.path: entry.coarse for entry in built.entries()}
    with built.shapes() as shapes:
        shape_keys, rejected = {path: shapes.keys[path] for path in coarse}, shapes.rejected
    if (built.receipt("shard", "00") or {}).get("code_version") != stages.STAGES["shard"].version:
        raise HertError(f"{built.folder} was rendered by another release: run `snakemake preprocess`")

    def make(paths: list[str]) -> Iterator[Row]:
        current = [built.file(layout.VECTORS, BACKBONE)] if _has_features(built, recipe, digests) else []
        with built.shapes() as shapes, Rows(current) as vectors, Workers(0) as none:
            encoder = None if current else Encoder(recipe, none, threads)

            def row(path: str) -> Row:
                shape = {name: shapes.row(name, path) for name in shapes.names}
                return row_of(shape, encoder.features(shape) if encoder else vectors.row("features", path))

            yield from ordered_map(row, paths, threads)

    dataset = _listed(built)
    return Source(dataset and _workspace(built) / dataset.path, shape_keys, coarse, make, rejected)


def _has_features(built: BuiltSet, recipe: Recipe, digests: Digests) -> bool:
    """Whether the stored features are what this recipe would make of the present views."""
    receipt, model = built.receipt("embed", BACKBONE), recipe.settings.foundation.model
    return (
        receipt is not None
        and receipt["code_version"] == stages.STAGES["embed"].version
        and settings_of(built)["foundation"] == asdict(recipe.settings.foundation)
        and receipt["sources"].get("model") == digests.of(model)
        and list(receipt["inputs"].values()) == [digests.of(built.file(layout.SHAPE_KEYS))]
        and list(receipt["outputs"].values()) == [digests.of(built.file(layout.VECTORS, BACKBONE))]
    )


def _workspace(built: BuiltSet) -> Path:
    return built.folder.parent.parent


def _listed(built: BuiltSet) -> Any:
    """The set's entry in params.yaml, unless it has been taken out of its workspace."""
    params = _workspace(built) / PARAMS
    return resolve(read_params(params)).get(built.folder.name) if params.is_file() else None
