"""Running one job, in the process that Snakemake started for it."""

import atexit
import gc
import glob
import io
import json
import os
import shutil
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from pkgutil import resolve_name

from hert.parallel import ONE_THREAD
from hert.pipeline import state
from hert.pipeline.jobs import Job
from hert.pipeline.params import as_written, resolve
from hert.pipeline.plan import plan
from hert.pipeline.receipts import ingredients, is_fresh, read_receipt, write_receipt
from hert.pipeline.stages import STAGES
from hert.pipeline.steps.step import Step
from hert.storage.atomic import PARTIAL_SUFFIX
from hert.storage.digests import Digests, digest_of


class _Tee(io.TextIOWrapper):
    """A log file that also shows what is written to it."""

    def write(self, text: str) -> int:
        print(text, end="", file=sys.__stderr__, flush=True)
        return super().write(text)


def log_to(path: Path) -> None:
    """From now on, what this process prints also goes to the file."""
    sys.stdout = sys.stderr = _Tee(path.open("wb"), "utf-8", "backslashreplace", line_buffering=True)


def run_job(key: tuple[str, str, str], threads: int, gpu: bool) -> None:
    os.environ.update(ONE_THREAD)  # before NumPy is imported; jobs spend their cores through `ordered_map`
    gc.set_threshold(50_000)  # collections at the usual rate take a third of the time of importing torch
    atexit.register(gc.freeze)  # which spares the interpreter its last ones
    with ExitStack() as held:
        held.enter_context(state.announce_job())
        run = json.loads(state.RUN.read_bytes())
        datasets = resolve(run["params"])
        job = {job.key: job for job in plan(datasets)}[key]
        digests = Digests(state.HASHES)
        held.callback(digests.save)
        unfinished, cache = (folder / "-".join(key) for folder in (state.UNFINISHED, state.CACHES))
        forced = str(job) in run["forced"]
        if not forced and is_fresh(job, digests, raw_may_have_moved=True):
            # An earlier job ran but made what it had made before, or the same raw files lie elsewhere now.
            if "raw" in job.sources:
                write_receipt(job, read_receipt(job) | {"raw_path": as_written(job.sources["raw"])}, digests)
            return
        if _needs_raw(job, forced):
            datasets[job.dataset].require_path(job.dataset)  # before anything is discarded
        stage = STAGES[job.stage]
        if forced and not stage.fills_source:  # a download that fails must leave its old receipt
            for folder in (unfinished, cache):
                shutil.rmtree(folder, ignore_errors=True)
            for path in (job.receipt, *job.outputs):
                path.unlink(missing_ok=True)
        _remove_partial_files(job)

        start, made_from = time.monotonic(), ingredients(job, digests)
        step = Step(job, datasets, digests, unfinished, cache, digest_of(made_from), threads, gpu, held)
        note = resolve_name(f"hert.pipeline.steps.{stage.run}")(step)
        if stage.fills_source:
            made_from = ingredients(job, digests)
        write_receipt(job, made_from, digests)
        shutil.rmtree(unfinished, ignore_errors=True)
        print(
            f"Built {job} in {time.monotonic() - start:.1f} s{f': {note}' if note else ''}", file=sys.stderr
        )


def _needs_raw(job: Job, forced: bool) -> bool:
    if STAGES[job.stage].fills_source:
        # A preset is not downloaded into somebody else's folder, outside the workspace, that is missing here.
        name = as_written(job.sources["raw"])
        outside = not Path(name).resolve().is_relative_to(Path.cwd())
        return outside and read_receipt(job).get("raw_path") == name
    return "raw" in job.sources or (forced and job.stage == "shard")


def _remove_partial_files(job: Job) -> None:
    for path in (job.receipt, *job.outputs):
        for partial in path.parent.glob(f".{glob.escape(path.name)}.*{PARTIAL_SUFFIX}"):
            partial.unlink()
