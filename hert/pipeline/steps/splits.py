"""The catalog -> further splits of it, and the objects that backbones train on."""

from dataclasses import replace
from pathlib import Path

from hert.datasets.redraw import redraw_split
from hert.pipeline.steps.imported import contents_of
from hert.pipeline.steps.step import Step
from hert.pipeline.variants import redraws_classes
from hert.storage import layout
from hert.storage.atomic import write_json
from hert.storage.entries import Entry, read_entries, write_entries


def training_set(step: Step) -> None:
    _write_training_set(step, read_entries(step.file(layout.SCREENED)), step.job.outputs[0])


def redraw(step: Step) -> None:
    from hert.storage.features import read_features

    dataset, split = step.dataset, step.job.settings["split"]
    contents = contents_of(read_features(dataset.path)) if dataset.imported else step.json(layout.SHAPE_KEYS)
    settings = replace(dataset.catalog, seed=dataset.catalog.seed + split * 2**32)  # no usual catalog.seed
    entries = redraw_split(
        read_entries(step.file(layout.SCREENED)), contents, settings, redraws_classes(dataset)
    )
    write_entries(step.job.outputs[0], entries)
    _write_training_set(step, entries, step.job.outputs[1])


def _write_training_set(step: Step, entries: list[Entry], out: Path) -> None:
    """All that training is told, so that other objects neither reach it nor make it stale."""
    keys = step.json(layout.SHAPE_KEYS)
    seen = sorted(entry for entry in entries if entry.split == "train")
    write_json(out, {entry.path: {"fine": entry.fine, "shape": keys.get(entry.path)} for entry in seen})
