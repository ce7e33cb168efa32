"""Meshes -> shards, and the decision whether to go on without the meshes that were rejected."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from hert.datasets.checks import check_split
from hert.errors import HertError
from hert.pipeline import stages
from hert.pipeline.rejected import read_rejected, require_acceptance, write_rejected
from hert.pipeline.steps.step import Step
from hert.running.workers import Workers, results_or_causes
from hert.shaping import Shaper
from hert.storage import layout
from hert.storage.atomic import write_json
from hert.storage.entries import read_entries, write_entries
from hert.storage.shards import Row, copy_rows, stored_keys, update_shard


def shard(step: Step) -> str:
    dataset, hashes = step.dataset, step.json(layout.MESH_HASHES)
    shaper = Shaper(dataset.up, dataset.preprocess, "cuda" if step.gpu else "cpu")
    all_keys = {id: shaper.key(id, content) for id, content in hashes.items()}
    # The key picks the shard, so a mesh that is renamed stays where it is, and copies share one render.
    keys = {
        id: key for id, key in all_keys.items() if int(key, 16) % dataset.shards.count == int(step.job.name)
    }
    _exchange_rows(step, set(keys.values()), set(all_keys.values()))

    def make(ids: list[str]) -> Iterator[Row | str]:
        dataset.require_path(step.job.dataset)
        if step.gpu:
            _show_workers_one_card(step)
        with Workers(step.threads, dataset.shards.seconds_per_mesh) as workers:
            results = workers.map(shaper, (dataset.path / id for id in ids))
            for id, row in zip(ids, results_or_causes(ids, results), strict=True):
                if step.digests.of_mesh(dataset.path / id) != hashes[id]:
                    raise HertError(f"{dataset.path / id} changed during the build; run it again")
                yield row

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
    shutil.rmtree(_rows_in_transit(step), ignore_errors=True)


def _exchange_rows(step: Step, own: set[str], wanted: set[str]) -> None:
    """After a change of the shard count, hand over the rows that leave this shard and fetch those that come.

    The other shards' jobs may run at the same time. Each sets its leaving rows aside before it replaces its
    shard, so a row is always found by looking in the shards first and among the rows set aside afterwards.
    """
    path, transit = step.job.outputs[0], _rows_in_transit(step)
    stored = stored_keys(path)
    copy_rows([path], (stored & wanted) - own, transit)
    others = (file for folder in (path.parent, transit) for file in folder.glob("[!.]*.h5") if file != path)
    copy_rows(others, own - stored, step.unfinished)


def _rows_in_transit(step: Step) -> Path:
    return step.unfinished.with_name(f"transit-{step.job.dataset}")


def _show_workers_one_card(step: Step) -> None:
    import torch

    if step.compute.device.type != "cuda":
        raise HertError("rendering on a GPU was asked for, but none was found")
    os.environ["CUDA_VISIBLE_DEVICES"] = f"GPU-{torch.cuda.get_device_properties(step.compute.device).uuid}"
