"""The folder .hert/ of a workspace: locks, and caches that may be deleted between runs."""

import fcntl
import sys
from pathlib import Path
from typing import IO

from hert.errors import HertError
from hert.storage.locks import try_lock

STATE = Path(".hert")
HASHES = STATE / "hashes.json"
# The present run's params, so that an edit meanwhile cannot mix two settings, and the jobs it forces.
# Being new in each run, it is also the input that sets stale jobs off.
RUN = STATE / "run.json"
UNFINISHED = STATE / "unfinished"  # checkpoints, and rows that are not yet in their shard
CACHES = STATE / "caches"


def lock_workspace() -> IO[str]:
    """Held while the file stays open. The system frees it however the run ends, so it is never stale."""
    run = _open("run.lock")
    if not try_lock(run):
        raise HertError("another run is building this workspace; wait for it to end")
    with _open("jobs.lock") as jobs:
        if not try_lock(jobs):
            print("Waiting for the jobs that an interrupted run left running", file=sys.stderr)
            fcntl.flock(jobs, fcntl.LOCK_EX)
    return run


def announce_job() -> IO[str]:
    """While the file stays open, no new run starts, even if this job's own run has been killed."""
    jobs = _open("jobs.lock")
    fcntl.flock(jobs, fcntl.LOCK_SH)
    return jobs


def _open(name: str) -> IO[str]:
    STATE.mkdir(exist_ok=True)
    return (STATE / name).open("a+")
