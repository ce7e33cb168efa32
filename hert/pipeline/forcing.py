"""Which jobs the user has forced. Jobs reuse their rows, so being started again is not enough."""

import os
import re
from collections.abc import Sequence
from typing import Any

from hert.pipeline.jobs import Job
from hert.pipeline.stages import STAGES


def forced_jobs(jobs: Sequence[Job], request: Any) -> set[str]:
    """`request` is Snakemake's DAGSettings. Jobs, rules, phases and files can all be named."""
    named = set(request.forcerun)
    if request.forcetargets or _dvc_forces():
        named |= set(request.targets)
    named = {os.path.normpath(name) for name in named}
    return {
        str(job)
        for job in jobs
        if request.forceall or named & {job.stage, STAGES[job.stage].phase, *map(str, job.outputs)}
    }


def _dvc_forces() -> bool:
    """DVC runs the same command with and without `--force`, so only its own command line tells."""
    if "DVC_STAGE" not in os.environ:
        return False
    import psutil

    for parent in psutil.Process().parents():
        words = parent.cmdline()
        if any(re.fullmatch(r"(.*/)?dvc", word) for word in words[:3]):
            return any(re.fullmatch(r"--force|-[a-zA-Z]*f[a-zA-Z]*", word) for word in words)
    return False
