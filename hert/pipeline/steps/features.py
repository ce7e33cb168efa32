"""Shards -> trained backbones -> features files."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from hert.backbones.table import BACKBONES
from hert.parallel import ordered_map
from hert.pipeline import stages
from hert.pipeline.plan import feature_sets
from hert.pipeline.steps.step import Step
from hert.storage import layout
from hert.storage.atomic import write_json
from hert.storage.digests import digest_of
from hert.storage.entries import read_entries
from hert.storage.features import FeatureTable, read_features, write_features
from hert.storage.rows import Rows
from hert.storage.shards import Row, update_shard


def training_set(step: Step) -> None:
    """All that training is told. Other objects, and their labels, can neither reach it nor set it off."""
    keys = step.json(layout.SHAPE_KEYS)
    seen = [entry for entry in read_entries(step.file(layout.SCREENED)) if entry.split == "train"]
    members = {entry.path: {"fine": entry.fine, "shape": keys.get(entry.path)} for entry in sorted(seen)}
    write_json(step.file(layout.TRAINING_SET), members)


def train_backbone(step: Step) -> None:
    from hert.backbones.training import train

    name, members = step.job.name, step.json(layout.TRAINING_SET)
    inputs = step.shapes.read(BACKBONES[name].modality, list(members))
    _, labels = np.unique([member["fine"] for member in members.values()], return_inverse=True)
    checkpoint = step.checkpoints / "checkpoint.safetensors"
    train(name, step.dataset.backbones, inputs, labels, step.compute, checkpoint, step.job.outputs[0])


def embed_shapes(step: Step) -> str:
    job, settings = step.job, step.dataset.backbones
    weights = step.file(layout.WEIGHTS, job.name) if BACKBONES[job.name].trains(settings) else None

    def make(ids: list[str]) -> Iterator[Row]:
        from hert.backbones.embedding import embed, load_backbone

        model = load_backbone(job.name, settings, weights, step.compute)
        readers = 1 if step.compute.device.type == "cpu" else step.threads  # one alone would starve a GPU
        shapes = ordered_map(partial(step.shapes.row, BACKBONES[job.name].modality), ids, readers)
        return ({"features": vector} for vector in embed(model, shapes, step.compute))

    files = [step.digests.of(path) for path in (weights, *job.sources.values()) if path]
    network = digest_of(stages.STAGES["embed"].version, job.settings, files)
    keys = {id: digest_of(network, shape) for id, shape in step.json(layout.SHAPE_KEYS).items()}
    made = update_shard(job.outputs[0], keys, make, step.unfinished, str(job))
    return f"{made} of {len(keys)} objects embedded"


def assemble(step: Step) -> None:
    write_features(
        step.job.outputs[0], read_features(step.dataset.path) if step.dataset.imported else _join(step)
    )


def _join(step: Step) -> FeatureTable:
    entries = sorted(read_entries(step.file(layout.SCREENED)))
    features = {}
    for backbone in sorted(feature_sets(step.dataset)[step.job.name]):
        with Rows([step.file(layout.VECTORS, backbone)]) as vectors:
            features[backbone] = vectors.read("features", [entry.path for entry in entries])
    return FeatureTable(features, *map(np.array, zip(*entries, strict=True)))
