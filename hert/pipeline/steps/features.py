"""Shards -> trained backbones -> features files."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from hert.backbones.table import BACKBONES, describe, feature_keys
from hert.evaluation.twins import number_equal, twin_numbers
from hert.parallel import ordered_map
from hert.pipeline.steps.step import Step
from hert.pipeline.variants import backbones, feature_sets
from hert.running.plugins import plain_name
from hert.storage import layout
from hert.storage.atomic import write_json
from hert.storage.digests import digest_of
from hert.storage.entries import Entry, read_entries
from hert.storage.features import FeatureTable, read_features, table_of, write_features
from hert.storage.rows import Rows
from hert.storage.shards import Row, update_shard


def train_backbone(step: Step) -> None:
    from hert.backbones.training import train

    name, members = backbones(step.dataset)[step.job.name].of, json.loads(step.job.inputs[0].read_bytes())
    inputs = step.shapes.read(describe(name).modality, list(members))
    _, labels = np.unique([member["fine"] for member in members.values()], return_inverse=True)
    checkpoint = step.checkpoints / "checkpoint.safetensors"
    train(name, step.dataset.backbones, inputs, labels, step.compute, checkpoint, step.job.outputs[0])


def embed_shapes(step: Step) -> str:
    from hert.backbones.hub import hash_weights, model_identity

    job, settings = step.job, step.dataset.backbones
    name = backbones(step.dataset)[job.name].of
    info = describe(name)
    weights = step.file(layout.WEIGHTS, job.name) if info.trains(settings) else None

    def make(ids: list[str]) -> Iterator[Row]:
        from hert.backbones.embedding import embed, load_backbone

        model = load_backbone(name, settings, weights, step.compute)
        readers = 1 if step.compute.device.type == "cpu" else step.threads  # one reader cannot feed a GPU
        shapes = ordered_map(partial(step.shapes.row, info.modality), ids, readers)
        return ({"features": vector} for vector in embed(model, shapes, step.compute))

    model = job.settings.get("model") if name in BACKBONES else None
    files = {**job.sources, "trained weights": weights}
    made_by = {"version": info.version, **(model_identity(model) if model else {})}
    made_by |= {f"sha256 of {role}": step.digests.of(path) for role, path in files.items() if path}
    # The rows of a frozen built-in backbone get the keys that an index gives them, so that it can reuse them.
    network = hash_weights(model) if name in BACKBONES and not weights else digest_of(made_by, job.settings)
    keys = feature_keys(info.version, job.settings, network, step.json(layout.SHAPE_KEYS))
    made = update_shard(job.outputs[0], keys, make, step.unfinished, str(job))
    write_json(step.file(layout.MODEL, job.name), made_by)
    return f"{made} of {len(keys)} objects embedded"


def assemble(step: Step) -> None:
    entries = read_entries(step.job.inputs[0])
    table = _from_file(step, entries) if step.dataset.imported else _from_backbones(step, sorted(entries))
    write_features(step.job.outputs[0], table)


def twins_among(step: Step, ids: list[str]) -> np.ndarray:
    """A number for each object, which twins share. Objects that came without a mesh match only exactly."""
    from hert.datasets.twins import find_twins

    if "signature" not in step.shapes.names:
        return number_equal(hash(views.tobytes()) for views in step.shapes.each("views", ids))
    numbers = np.arange(len(ids))
    for group in find_twins(step.shapes.read("signature", ids)):
        numbers[group] = group[0]
    return numbers


def _from_file(step: Step, entries: list[Entry]) -> FeatureTable:
    table = read_features(step.dataset.path)
    row_of = {id: row for row, id in enumerate(table.id)}
    table = replace(table, twin=twin_numbers(table))[np.array([row_of[entry.path] for entry in entries])]
    return replace(table, split=np.array([entry.split for entry in entries]))


def _from_backbones(step: Step, entries: list[Entry]) -> FeatureTable:
    members = next(
        each for variant, each in feature_sets(step.dataset).items() if variant.name == step.job.name
    )
    ids, features, models = [entry.path for entry in entries], {}, {}
    for backbone in sorted(members):
        with Rows([step.file(layout.VECTORS, backbone.name)]) as vectors:
            features[plain_name(backbone.of)] = vectors.read("features", ids)
        models[backbone.of] = json.loads(step.file(layout.MODEL, backbone.name).read_bytes())
    return table_of(entries, features=features, twin=twins_among(step, ids), models=models)
