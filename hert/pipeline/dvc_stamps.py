"""Stamps: small files through which DVC sees whatever makes a receipt stale.

By itself DVC knows nothing of our versions, trusts a file's size and mtime, skips linked folders, and fails
on a missing raw folder. So each DVC stage depends on a stamp instead: one hash of the code versions, settings
and sources of the phase's jobs. dvc_hook.py has the stamps written before DVC reads them.
"""

import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from hert.pipeline import state
from hert.pipeline.dvc_file import PREPARED, stamp_path, update_dvc_file
from hert.pipeline.dvc_hook import HOOKED
from hert.pipeline.jobs import Job
from hert.pipeline.params import read_params, resolve
from hert.pipeline.plan import plan
from hert.pipeline.receipts import describe_absent, expected, read_receipt
from hert.pipeline.stages import STAGES
from hert.storage.atomic import write_text
from hert.storage.digests import Digests, digest_of
from hert.storage.layout import at


def prepare(only: str | None = None) -> None:
    """Update dvc.yaml and write the stamps: of one data set as DVC's first stage, or of all for the hook."""
    try:
        jobs = plan(resolve(read_params()))
        # Where the hook is not installed beside DVC, the first stage has to run every time in its place.
        update_dvc_file(jobs, always_prepare=HOOKED not in os.environ)
        jobs = [job for job in jobs if only is None or job.dataset in (only, "")]
        digests = Digests(state.HASHES)
        _write_stamps(jobs, lambda job: expected(job, digests))
        digests.save()
    except Exception:
        _make_dvc_prepare_again()
        raise
    for dataset in {job.dataset for job in jobs} - {""}:
        _write_if_changed(at(PREPARED, dataset), "prepared\n")
    if only is None:
        print(describe_absent(jobs), end="", file=sys.stderr)


def update_for_dvc(jobs: list[Job]) -> None:
    """Snakemake updates dvc.yaml too, for the sake of a DVC that runs without our hook."""
    if update_dvc_file(jobs):
        _make_dvc_prepare_again()


def record_phase(jobs: Iterable[Job]) -> None:
    """At the end of a DVC stage, stamp what it was really built from, such as the meshes that it fetched."""
    _write_stamps([job for job in jobs if STAGES[job.stage].phase == dvc_phase()], read_receipt)


def dvc_phase() -> str:
    """The DVC stage that runs this process, less its data set. Empty outside DVC."""
    return os.environ.get("DVC_STAGE", "").partition("@")[0]


def _write_stamps(jobs: list[Job], receipt_of: Callable[[Job], dict[str, Any]]) -> None:
    stamps: dict[str, dict[str, Any]] = defaultdict(dict)
    for job in jobs:
        # DVC itself follows the contents of the files that jobs hand to each other.
        facts = receipt_of(job) | {"inputs": [path.as_posix() for path in job.inputs], "outputs": None}
        stamps[stamp_path(STAGES[job.stage].phase, job.dataset)][str(job)] = facts
    for path, facts in stamps.items():
        _write_if_changed(Path(path), digest_of(facts) + "\n")


def _make_dvc_prepare_again() -> None:
    """DVC reruns a stage whose output has changed."""
    for file in at(PREPARED, "any").parent.glob("[!.]*"):
        write_text(file, "outdated\n")


def _write_if_changed(path: Path, text: str) -> None:
    if not path.exists() or path.read_bytes() != text.encode():
        write_text(path, text)
