"""Running one job, in the process that Snakemake started for it."""

import glob
import json
import os
import shutil
import sys
import time
from contextlib import ExitStack
from pkgutil import resolve_name

from hert.parallel import ONE_THREAD
from hert.pipeline import state
from hert.pipeline.jobs import Job
from hert.pipeline.params import resolve
from hert.pipeline.plan import plan
from hert.pipeline.receipts import is_fresh, recipe, write_receipt
from hert.pipeline.stages import STAGES
from hert.pipeline.steps.step import Step
from hert.storage.atomic import PARTIAL_SUFFIX
from hert.storage.digests import Digests, digest_of


def run_job(key: tuple[str, str, str], threads: int, gpu: bool) -> None:
    os.environ.update(ONE_THREAD)  # before NumPy is imported; jobs spend their cores through `ordered_map`
    with ExitStack() as held:
        held.enter_context(state.announce_job())
        run = json.loads(state.RUN.read_bytes())
        datasets = resolve(run["params"])
        job = {job.key: job for job in plan(datasets)}[key]
        digests = Digests(state.HASHES)
        held.callback(digests.save)
        unfinished, cache = (folder / "-".join(key) for folder in (state.UNFINISHED, state.CACHES))
        if str(job) in run["forced"]:
            for folder in (unfinished, cache):
                shutil.rmtree(folder, ignore_errors=True)
            for path in (job.receipt, *job.outputs):
                path.unlink(missing_ok=True)
        elif is_fresh(job, digests):
            return  # an earlier job ran, but made what it had made before
        _remove_partial_files(job)

        start, made_from = time.monotonic(), recipe(job, digests)
        step = Step(job, datasets, digests, unfinished, cache, digest_of(made_from), threads, gpu, held)
        stage = STAGES[job.stage]
        note = resolve_name(f"hert.pipeline.steps.{stage.run}")(step)
        if stage.fills_source:
            made_from = recipe(job, digests)
        write_receipt(job, made_from, digests)
        shutil.rmtree(unfinished, ignore_errors=True)
        print(
            f"Built {job} in {time.monotonic() - start:.1f} s{f': {note}' if note else ''}", file=sys.stderr
        )


def _remove_partial_files(job: Job) -> None:
    for path in (job.receipt, *job.outputs):
        for partial in path.parent.glob(f".{glob.escape(path.name)}.*{PARTIAL_SUFFIX}"):
            partial.unlink()
