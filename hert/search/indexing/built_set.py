"""A data set that the pipeline has built, as the source of an index."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import fields
from pathlib import Path
from typing import Any

from hert.backbones.table import describe
from hert.errors import HertError
from hert.parallel import ordered_map
from hert.preprocessing.settings import PreprocessSettings
from hert.running.validation import merge
from hert.running.workers import Workers
from hert.search.encoding.encoder import Encoder, shape_of
from hert.search.indexing.source import Source, Wanted
from hert.search.settings import backbone_sections
from hert.search.shapes import Shape
from hert.search.spec import EmbeddingSpec
from hert.storage import layout
from hert.storage.built import BuiltSet
from hert.storage.rows import Rows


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


def from_built_set(built: BuiltSet, spec: EmbeddingSpec, indexed: Iterable[str], threads: int) -> Source:
    labels = {entry.path: entry.coarse for entry in built.entries()}
    with built.shapes() as shapes:
        shape_keys, rejected = {path: shapes.keys[path] for path in labels}, shapes.rejected

    def make(wanted: Iterable[Wanted], gpu: bool) -> Iterator[list[Shape]]:
        with built.shapes() as shapes, ExitStack() as opened:
            current = {}
            for backbone in spec.networks:
                vectors = opened.enter_context(
                    Rows(filter(Path.exists, [built.file(layout.VECTORS, backbone)]))
                )
                if spec.feature_keys(backbone, shape_keys).items() <= vectors.keys.items():
                    current[backbone] = vectors
            encoder = None if len(current) == len(spec.networks) else Encoder(spec, Workers(0), threads, gpu)

            def shapes_of(one: Wanted) -> list[Shape]:
                arrays = {name: shapes.row(name, one.path) for name in shapes.names}
                features = one.known | {
                    name: rows.row("features", one.path) for name, rows in current.items()
                }
                return [shape_of(arrays, encoder.features(arrays, features) if encoder else features)]

            yield from ordered_map(shapes_of, wanted, threads)

    hashes, raw = json.loads(built.file(layout.MESH_HASHES).read_bytes()), built.params()[1].get("path")
    return Source(
        meshes=built.workspace / raw if raw else None,
        contents={path: hashes[path] for path in labels if path in hashes},
        shape_keys=shape_keys,
        gone=[path for path in indexed if path not in labels],
        make=make,
        labels=labels,
        unseen=rejected,
    )
