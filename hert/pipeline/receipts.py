"""Receipts: what a job's outputs were made from. They, not timestamps, decide whether it must run.

A receipt lies with the outputs and is versioned with them, so it stays true after a clone or a checkout.
"""

import json
from typing import Any

from hert.pipeline.jobs import Job
from hert.pipeline.stages import STAGES
from hert.storage.atomic import write_json
from hert.storage.digests import Digests
from hert.storage.versions import FORMAT_VERSION, check_version


def recipe(job: Job, digests: Digests) -> dict[str, Any]:
    """All that the job's result depends on, as things stand now. Devices and thread counts stay out."""
    return {
        "format_version": FORMAT_VERSION,
        "code_version": STAGES[job.stage].version,
        "versions": dict(job.versions),
        "settings": json.loads(json.dumps(job.settings, default=str)),  # as it reads back: tuples are lists
        "sources": {role: digests.of(path) for role, path in job.sources.items()},
        "inputs": {path.as_posix(): digests.of(path) for path in job.inputs},
    }


def write_receipt(job: Job, made_from: dict[str, Any], digests: Digests) -> None:
    write_json(job.receipt, made_from | _outputs(job, digests))


def is_fresh(job: Job, digests: Digests) -> bool:
    try:
        receipt = json.loads(job.receipt.read_bytes())
        version = receipt["format_version"]
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return False
    check_version(job.receipt, version)
    return receipt == recipe(job, digests) | _outputs(job, digests)


def _outputs(job: Job, digests: Digests) -> dict[str, Any]:
    return {"outputs": {path.as_posix(): digests.of(path) for path in job.outputs}}
