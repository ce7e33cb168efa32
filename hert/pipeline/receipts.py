"""Receipts: what a job's outputs were made from. They, not timestamps, decide whether it must run.

A receipt lies with the outputs and is versioned with them, so it stays true after a clone or a checkout.
"""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from hert.pipeline.jobs import Job
from hert.pipeline.params import as_written, is_absent
from hert.pipeline.stages import STAGES
from hert.storage.atomic import write_json
from hert.storage.digests import Digests
from hert.storage.versions import FORMAT_VERSION, check_version


def ingredients(job: Job, digests: Digests) -> dict[str, Any]:
    """All that the job's result depends on, as things stand now. Devices and thread counts stay out."""
    return _outside_the_build(job, digests) | {"inputs": _hashes(job.inputs, digests)}


def expected(job: Job, digests: Digests) -> dict[str, Any]:
    """What the receipt should say of the job's code, settings and sources.

    Raw files and model folders that are not on this machine are taken to be as the receipt says, as long as
    params.yaml names the same place. That lets a colleague work on from `dvc pull` alone.
    """
    wanted, receipt = _outside_the_build(job, digests), read_receipt(job)
    recorded = receipt.get("sources", {})
    if (
        "raw" in job.sources
        and is_absent(job.sources["raw"])
        and receipt.get("raw_path") == wanted["raw_path"]
    ):
        wanted["sources"]["raw"] = recorded.get("raw")
    if "model" in recorded:
        wanted["sources"].setdefault("model", recorded["model"])  # its place is among the settings
    return wanted


def describe_absent(jobs: Iterable[Job]) -> str:
    """A line for each data set whose raw files are taken on trust."""
    return "".join(
        f"{job.dataset}: {raw} is not here, so what was built from it is taken as it stands\n"
        for job in jobs
        if job.stage == "label"
        and is_absent(raw := job.sources["raw"])
        and read_receipt(job).get("raw_path") == as_written(raw)
    )


def is_fresh(job: Job, digests: Digests, *, raw_may_have_moved: bool = False) -> bool:
    if not (receipt := read_receipt(job)):
        return False
    files = {"inputs": _hashes(job.inputs, digests), "outputs": _hashes(job.outputs, digests)}
    wanted = expected(job, digests) | files
    if raw_may_have_moved and "raw_path" in wanted:
        receipt["raw_path"] = wanted["raw_path"]
    return receipt == wanted


def read_receipt(job: Job) -> dict[str, Any]:
    """Empty if it is missing or damaged."""
    try:
        receipt = json.loads(job.receipt.read_bytes())
        version = receipt["format_version"]
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return {}
    check_version(job.receipt, version)
    return receipt


def write_receipt(job: Job, made_from: dict[str, Any], digests: Digests) -> None:
    write_json(job.receipt, made_from | {"outputs": _hashes(job.outputs, digests)})


def _outside_the_build(job: Job, digests: Digests) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "code_version": STAGES[job.stage].version,
        "versions": dict(job.versions),
        "settings": json.loads(json.dumps(job.settings, default=str)),  # as it reads back: tuples are lists
        "sources": {role: digests.of(path) for role, path in job.sources.items()},
        **({"raw_path": as_written(job.sources["raw"])} if "raw" in job.sources else {}),
    }


def _hashes(paths: Iterable[Path], digests: Digests) -> dict[str, str | None]:
    return {path.as_posix(): digests.of(path) for path in paths}
