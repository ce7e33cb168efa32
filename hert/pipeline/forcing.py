"""Which jobs the user has forced. Jobs reuse their rows, so being started again is not enough."""

import os
import re
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from hert.pipeline.dvc_stamps import dvc_phase
from hert.pipeline.jobs import Job
from hert.pipeline.stages import STAGES
from hert.pipeline.state import FOR_DVC
from hert.storage.atomic import write_text


def forced_jobs(jobs: Sequence[Job], request: Any) -> set[str]:
    """`request` is Snakemake's DAGSettings. Jobs, rules, phases and files can all be named."""
    named = set(request.forcerun)
    if request.forcetargets or _dvc_forces({job.dataset for job in jobs}):
        named |= set(request.targets)
    named = {os.path.normpath(name) for name in named}
    return {
        str(job)
        for job in jobs
        if request.forceall or named & {job.stage, STAGES[job.stage].phase, *map(str, job.outputs)}
    }


def note_work(stale: Iterable[Job]) -> None:
    """Note the data sets in which this DVC stage has work: `--force-downstream` forces their later ones."""
    run, words = _dvc_process()
    if "--force-downstream" in words:
        for dataset in {job.dataset for job in stale if STAGES[job.stage].phase == dvc_phase()}:
            write_text(_last_run_with_work(dataset), run)


def _dvc_forces(datasets: set[str]) -> bool:
    run, words = _dvc_process()
    notes = [file for file in map(_last_run_with_work, datasets) if file.exists()]
    follows_work = any(file.read_text("utf-8") == run for file in notes)
    return follows_work or any(re.fullmatch(r"--force|-[a-zA-Z]*f[a-zA-Z]*", word) for word in words)


def _last_run_with_work(dataset: str) -> Path:
    return FOR_DVC / f"{dataset}.worked"


@cache
def _dvc_process() -> tuple[str, list[str]]:
    """A name for the DVC process that runs us, and its arguments: it tells its stages nothing of forcing."""
    if dvc_phase():
        import psutil

        for parent in psutil.Process().parents():
            words = parent.cmdline()
            if any(Path(word).name in ("dvc", "dvc.exe") for word in words[:3]):
                return f"{parent.pid} {parent.create_time()}", words
    return "", []
