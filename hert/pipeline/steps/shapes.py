"""Meshes -> shards, and the decision whether to go on without the meshes that were rejected."""

import os
import zlib
from collections.abc import Iterator

from hert.datasets.checks import check_split
from hert.errors import HertError
from hert.pipeline import stages
from hert.pipeline.rejected import read_rejected, require_acceptance, write_rejected
from hert.pipeline.steps.step import Step
from hert.running.workers import Workers
from hert.shaping import Shaper
from hert.storage import layout
from hert.storage.atomic import write_json
from hert.storage.entries import read_entries, write_entries
from hert.storage.shards import Row, update_shard


def shard(step: Step) -> str:
    dataset, index = step.dataset, int(step.job.name)
    hashes = {
        id: content
        for id, content in step.json(layout.MESH_HASHES).items()
        if zlib.crc32(os.fsencode(id)) % dataset.shards.count == index
    }
    shaper = Shaper(dataset.up, dataset.preprocess, "cuda" if step.gpu else "cpu")

    def make(ids: list[str]) -> Iterator[Row | str]:
        if step.gpu:
            _show_workers_one_card(step)
        with Workers(step.threads, dataset.shards.seconds_per_mesh) as workers:
            for id, row in zip(ids, shaper.rows((dataset.path / id for id in ids), workers), strict=True):
                if step.digests.of_mesh(dataset.path / id) != hashes[id]:
                    raise HertError(f"{dataset.path / id} changed during the build; run it again")
                yield row

    keys = {id: shaper.key(id, content) for id, content in hashes.items()}
    made = update_shard(step.job.outputs[0], keys, make, step.unfinished, str(step.job))
    return f"{made} of {len(keys)} meshes rendered"


def list_rejected(step: Step) -> None:
    rejected = step.json(layout.LABELLING)["unreadable"] | step.shapes.rejected
    write_rejected(step.job.dataset, rejected)


def screen(step: Step) -> None:
    rejected = read_rejected(step.job.dataset)
    kept = [entry for entry in read_entries(step.file(layout.CATALOG)) if entry.path not in rejected]
    if rejected:
        split_given = step.json(layout.LABELLING)["split_given"]
        require_acceptance(step.job.dataset, rejected, len(kept), split_given, step.dataset.accept_rejected)
        check_split(kept)
    write_entries(step.file(layout.SCREENED), kept)
    write_json(step.file(layout.SHAPE_KEYS), step.shapes.keys)
    for orphan in set(step.file(layout.SHARD).parent.glob("*.h5")) - set(step.job.inputs):
        orphan.unlink()  # from a higher shard count
        step.file(stages.receipt_pattern("shard"), orphan.stem).unlink(missing_ok=True)


def _show_workers_one_card(step: Step) -> None:
    import torch

    if step.compute.device.type != "cuda":
        raise HertError("rendering on a GPU was asked for, but none was found")
    os.environ["CUDA_VISIBLE_DEVICES"] = f"GPU-{torch.cuda.get_device_properties(step.compute.device).uuid}"
