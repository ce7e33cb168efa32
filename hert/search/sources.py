"""What can be indexed: a folder of meshes, or a data set that the pipeline has built."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from hert.backbones.table import describe
from hert.datasets.labels import LABELS_FILE, read_labels_csv, top_file
from hert.datasets.survey import left_out
from hert.errors import HertError, some
from hert.parallel import ordered_map
from hert.preprocessing.files import scan
from hert.preprocessing.formats import MESH_SUFFIXES
from hert.preprocessing.settings import PreprocessSettings
from hert.running.validation import merge
from hert.running.workers import Failure, Workers
from hert.search.encoder import Encoder, shape_of
from hert.search.settings import backbone_sections
from hert.search.shapes import Arrays
from hert.search.spec import EmbeddingSpec
from hert.search.store import row_of
from hert.storage import layout
from hert.storage.built import BuiltSet
from hert.storage.digests import Digests
from hert.storage.rows import Rows

Known = Callable[[str], Arrays]  # a path -> those of its features that need not be computed again


@dataclass(frozen=True)
class Source:
    meshes: Path | None  # the folder that paths start at, if it is known
    contents: dict[str, str]  # path -> the hash of its file
    shape_keys: dict[str, str]
    make: Callable[[list[str], Known], Iterator[Arrays | Failure]]
    labels: dict[str, str] | None  # path -> coarse class; None if there are labels that cannot be used now
    unseen: dict[str, str] = field(default_factory=dict)  # files and folders that cannot be read -> cause
    rejected: dict[str, str] = field(default_factory=dict)  # before indexing began
    notes: list[str] = field(default_factory=list)


def from_folder(folder: Path, spec: EmbeddingSpec, digests: Digests, threads: int) -> Source:
    found = scan(folder)
    files = {_spelled(path): folder / path for path in found.meshes}
    hashes = dict(zip(files, ordered_map(digests.of_mesh, files.values(), threads), strict=True))
    digests.save()
    contents = {path: content for path, content in hashes.items() if content}
    unseen = {_spelled(path): cause for path, cause in found.unseen.items()}
    unseen |= {path: _why_unreadable(files[path]) for path in files if path not in contents}

    def make(paths: list[str], known: Known) -> Iterator[Arrays | Failure]:
        with Workers(threads, spec.settings.seconds_per_mesh) as workers:
            encoder = Encoder(spec, workers, threads)

            def row(path: str) -> Arrays | Failure:
                encoded = encoder.encode(files[path], known(path))
                if digests.of_mesh(files[path]) != contents[path]:
                    return Failure("changed while it was being indexed")
                return encoded if isinstance(encoded, Failure) else row_of(encoded[0])

            yield from ordered_map(row, paths, threads)

    notes = left_out(found.files)
    if links := [f"{link} -> {target}" for link, target in found.outside.items()]:
        notes.append(f"Links followed out of the folder: {len(links):,}, {some(links)}")
    if not contents:
        reasons = [f"{path}: {cause}" for path, cause in unseen.items()] + notes
        problem = f"{folder} holds no mesh file that can be read ({', '.join(MESH_SUFFIXES)})"
        raise HertError("\n".join([problem, *reasons[:20]]))
    labels, label_notes = _labels(folder, list(files))
    return Source(
        folder, contents, spec.shape_keys(contents), make, labels, unseen, notes=notes + label_notes
    )


def _spelled(path: str) -> str:
    """A name that is not UTF-8 is indexed with its odd bytes spelled out."""
    return os.fsencode(path).decode(errors="backslashreplace")


def _why_unreadable(path: Path) -> str:
    try:
        if not path.is_file():
            return "not a regular file"
        path.open("rb").close()
    except OSError as error:
        return f"cannot be opened ({error.strerror})"
    return "cannot be read"


def _labels(folder: Path, paths: list[str]) -> tuple[dict[str, str] | None, list[str]]:
    if not (file := top_file(folder, LABELS_FILE)):
        return {}, []
    try:
        entries, absent = read_labels_csv(file, paths)
    except (HertError, OSError) as error:  # searching needs no labels, so they must not stand in its way
        return None, [f"Parts keep their classes, and new ones take their folder's name, because: {error}"]
    notes = (
        [f"Rows of {file.name} without a mesh: {len(absent):,}, {some(absent.values())}"] if absent else []
    )
    return {entry.path: entry.coarse for entry in entries if entry.coarse}, notes


def shaping_of(built: BuiltSet) -> Mapping[str, Any]:
    """The receipt of the set's views."""
    built.entries()  # refuses a set whose build has not got that far
    if not (receipt := built.receipt("shard", "00")):
        raise HertError(f"{built.folder} has no views to index: it was built from features alone")
    return receipt


def settings_of(built: BuiltSet) -> dict[str, Any]:
    """The index settings that reproduce the set's views and, if it has them, its features."""
    shaped = shaping_of(built)["settings"]
    preprocess = {setting.name: shaped[setting.name] for setting in fields(PreprocessSettings)}
    settings = {"up": shaped["up"], "preprocess": preprocess}
    for backbone in backbone_sections():
        if (embedded := built.receipt("embed", backbone)) and not built.file(
            layout.WEIGHTS, backbone
        ).exists():
            settings[backbone] = own = embedded["settings"]
            if "model" in embedded["sources"]:  # a folder, named from the workspace
                own["model"] = str(built.workspace / Path(own["model"]).expanduser())
    common, own = ((params.get("methods") or {}).get("hert_plus") or {} for params in built.params())
    return settings | {"hert_plus": merge(common, own)}


def servable(built: BuiltSet, backbones: tuple[str, ...]) -> tuple[str, ...]:
    """Those whose input is at hand. A set that an earlier release built lacks some arrays."""
    if not built.exists():
        return backbones
    with built.shapes() as shapes:
        return tuple(name for name in backbones if describe(name).modality in shapes.names)


def from_built_set(built: BuiltSet, spec: EmbeddingSpec, threads: int) -> Source:
    labels = {entry.path: entry.coarse for entry in built.entries()}
    with built.shapes() as shapes:
        shape_keys, rejected = {path: shapes.keys[path] for path in labels}, shapes.rejected

    def make(paths: list[str], known: Known) -> Iterator[Arrays]:
        with built.shapes() as shapes, ExitStack() as opened:
            current = {}
            for backbone in spec.networks:
                vectors = opened.enter_context(
                    Rows(filter(Path.exists, [built.file(layout.VECTORS, backbone)]))
                )
                if spec.feature_keys(backbone, shape_keys).items() <= vectors.keys.items():
                    current[backbone] = vectors
            encoder = None if len(current) == len(spec.networks) else Encoder(spec, Workers(0), threads)

            def row(path: str) -> Arrays:
                shape = {name: shapes.row(name, path) for name in shapes.names}
                features = known(path) | {name: rows.row("features", path) for name, rows in current.items()}
                return row_of(shape_of(shape, encoder.features(shape, features) if encoder else features))

            yield from ordered_map(row, paths, threads)

    hashes, raw = json.loads(built.file(layout.MESH_HASHES).read_bytes()), built.params()[1].get("path")
    contents = {path: hashes[path] for path in labels if path in hashes}
    meshes = built.workspace / raw if raw else None
    return Source(meshes, contents, shape_keys, make, labels, rejected=rejected)
