"""What can be indexed: a folder of meshes, or a data set that the pipeline has built."""

import os
import posixpath
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from hert.datasets.labels import LABELS_FILE, read_labels, top_file
from hert.errors import HertError
from hert.parallel import ordered_map
from hert.preprocessing.files import find_meshes, walk_files
from hert.preprocessing.formats import MESH_SUFFIXES
from hert.preprocessing.settings import VERSION, PreprocessSettings
from hert.running.validation import merge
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
            foundation["model"] = str(built.workspace / foundation["model"])
    common, own = ((params.get("methods") or {}).get("hert_plus") or {} for params in built.params())
    settings["hert_plus"] = merge(common, own)
    return settings


def from_built_set(built: BuiltSet, recipe: Recipe, digests: Digests, threads: int) -> Source:
    coarse = {entry.path: entry.coarse for entry in built.entries()}
    with built.shapes() as shapes:
        shape_keys, rejected = {path: shapes.keys[path] for path in coarse}, shapes.rejected
    if (built.receipt("shard", "00") or {}).get("code_version") != VERSION:
        raise HertError(f"{built.folder} was rendered by another release: run `snakemake preprocess`")

    def make(paths: list[str]) -> Iterator[Row]:
        stored = filter(Path.exists, [built.file(layout.VECTORS, BACKBONE)])
        with built.shapes() as shapes, Rows(stored) as vectors, Workers(0) as none:
            current = recipe.keys(shape_keys).items() <= vectors.keys.items()
            encoder = None if current else Encoder(recipe, none, threads)

            def row(path: str) -> Row:
                shape = {name: shapes.row(name, path) for name in shapes.names}
                return row_of(shape, encoder.features(shape) if encoder else vectors.row("features", path))

            yield from ordered_map(row, paths, threads)

    raw = built.params()[1].get("path")
    return Source(built.workspace / raw if raw else None, shape_keys, coarse, make, rejected)
