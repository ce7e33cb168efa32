"""The folder .hert/ of a workspace: locks, and caches that may be deleted between runs."""

import sys
from pathlib import Path
from typing import IO

from hert.errors import HertError
from hert.storage.locks import share_lock, try_lock, wait_for_lock

STATE = Path(".hert")
HASHES = STATE / "hashes.json"
# The present run's params and the jobs that it forces. Jobs read this and not params.yaml, so that an edit
# during the run cannot mix two settings. It is new in each run, which makes Snakemake start stale jobs.
RUN = STATE / "run.json"
UNFINISHED = STATE / "unfinished"  # checkpoints, and rows that are not yet in their shard
CACHES = STATE / "caches"
FOR_DVC = STATE / "dvc"


def lock_workspace() -> IO[str]:
    """Held while the file stays open. The system frees it however the run ends, so it is never stale."""
    run = _open("run.lock")
    if not try_lock(run):
        raise HertError("another run is building this workspace; wait for it to end")
    with _open("jobs.lock") as jobs:
        if not try_lock(jobs):
            print("Waiting for the jobs that an interrupted run left running", file=sys.stderr)
            wait_for_lock(jobs)
    return run


def announce_job() -> IO[str]:
    """While the file stays open, no new run starts, even if this job's own run has been killed."""
    jobs = _open("jobs.lock")
    share_lock(jobs)
    return jobs


def _open(name: str) -> IO[str]:
    STATE.mkdir(exist_ok=True)
    return (STATE / name).open("a+", encoding="utf-8")
