"""What the Snakefile asks: each rule's files and command, and which jobs are stale.

Snakemake would judge by timestamps, which a clone, a checkout or a copied mesh all make wrong. So receipts
decide, and Snakemake is shown timestamps that agree: a fresh job's inputs are marked `ancient`, and a stale
job has an input that is new in every run.
"""

import json
import os
import secrets
import sys
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from snakemake.exceptions import WorkflowError
from snakemake.io import ancient, flag

from hert.errors import HertError
from hert.pipeline import indexes, stages, state
from hert.pipeline.dvc_stamps import record_phase, update_for_dvc
from hert.pipeline.forcing import forced_jobs, note_work
from hert.pipeline.jobs import Job
from hert.pipeline.params import is_absent, read_params, resolve, resolve_indexes
from hert.pipeline.plan import plan
from hert.pipeline.receipts import describe_absent, is_fresh
from hert.pipeline.rejected import describe_rejected, read_rejected
from hert.report.summary import summary
from hert.running.validation import merge
from hert.running.workers import KEEP_FREED_MEMORY
from hert.storage import layout
from hert.storage.atomic import write_json
from hert.storage.digests import Digests
from hert.storage.layout import at


class Build:
    python = sys.executable

    def __init__(self, workflow: Any) -> None:
        """Takes the workspace's lock, and compares every receipt with the present state."""
        os.environ.update(KEEP_FREED_MEMORY)  # for the jobs: page faults cost a fifth of training's time
        self._workflow = workflow
        overrides = dict(workflow.config)
        only = overrides.pop("only", None)
        if not workflow.is_main_process:  # a cluster node, which parses the Snakefile again for its one job
            self._select(json.loads(state.RUN.read_bytes())["params"], only)
            return

        self._params = merge(read_params(), overrides)
        self._select(self._params, only)
        self._lock = state.lock_workspace()
        if not workflow.dryrun:
            update_for_dvc(self._all_jobs)
        digests = Digests(state.HASHES)
        self._outdated = {str(job) for job in self._jobs.values() if not is_fresh(job, digests)}
        digests.save()
        print(describe_absent(self._jobs.values()), end="", file=sys.stderr)

    def inputs(self, stage: str) -> Callable[[Any], list[str]]:
        def of_job(wildcards: Any) -> list[str]:
            job = self._jobs[stage, wildcards.get("dataset", ""), wildcards.get("name", "")]
            files = [str(path) for path in (*job.inputs, state.RUN)]
            return files if str(job) in self._stale else ancient(files)

        return of_job

    def outputs(self, stage: str) -> list[str]:
        """Flagged `update`, so that Snakemake leaves them in place for the job to reuse."""
        return flag([*stages.STAGES[stage].outputs, stages.receipt_pattern(stage)], "update")

    def log(self, stage: str) -> str:
        return "logs/" + "-".join([*self._wildcards(stage), stage]) + ".log"

    def command(self, stage: str) -> str:
        names = " ".join(
            name.replace("{", "{wildcards.").replace("}", ":q}") for name in self._wildcards(stage)
        )
        return _hert(f"job {stage} {names}")

    def index_command(self, step: str) -> str:
        return _hert(f"index-job {{wildcards.index}} {step}")

    def index_targets(self, _wildcards: Any) -> list[str]:
        if not self._indexes:
            raise WorkflowError("params.yaml lists no such index: add `indexes: {name: {path: folder}}`")
        _ = self._stale  # starts the run
        return [indexes.JOINED.format(index=name) for name in self._indexes]

    def targets(self, *phases: str) -> list[str]:
        return [str(job.receipt) for job in self._jobs.values() if stages.STAGES[job.stage].phase in phases]

    def finish(self) -> None:
        record_phase(self._jobs.values())
        if set(self._workflow.dag_settings.targets) - {"all", "tables"}:
            return  # only part of the build was asked for
        if self._indexes:
            print("Indexes are built by `snakemake index`")
        for name in self._names:
            labelling = json.loads(at(layout.LABELLING, name).read_bytes())
            print(
                f"\n{name} (coarse labels: {labelling['labelling']})", *labelling.get("notes", []), sep="\n"
            )
            print(f"\n{summary(at(layout.METRICS, name))}\n")
            if rejected := read_rejected(name):
                print(f"Rejected:\n{describe_rejected(name, rejected)}")
            print(f"Report: {at(layout.REPORT, name)}", flush=True)

    def _select(self, params: dict[str, Any], only: object) -> None:
        datasets, listed_indexes = resolve(params), resolve_indexes(params)
        if only is not None and only not in (listed := [*datasets, *listed_indexes]):
            raise HertError(f"only={only}: params.yaml lists {', '.join(listed)}")
        self._indexes = [name for name in listed_indexes if only in (None, name)]
        self._names = [name for name in datasets if only in (None, name)]
        self._all_jobs = plan(datasets)
        self._jobs = {job.key: job for job in self._all_jobs if only in (None, job.dataset)}

    @cached_property
    def _stale(self) -> set[str]:
        """Starts the run, by telling the jobs what is asked of them.

        Only input functions may ask for it: Snakemake tells what is forced once it has read the rules.
        """
        _skip_backups(self._workflow.persistence)
        if not self._workflow.is_main_process:
            return set()
        jobs = list(self._jobs.values())
        forced = _with_followers(forced_jobs(jobs, self._workflow.dag_settings), jobs)
        forced |= _fetches_needed(forced | self._outdated, jobs)
        stale = _with_followers(forced | self._outdated, jobs)
        note_work(job for job in jobs if str(job) in stale)
        for job in jobs:
            if str(job) in stale and job.receipt.exists():
                os.utime(job.receipt, (1, 1))  # in case another machine's clock dated it in the future
        write_json(
            state.RUN, {"params": self._params, "forced": sorted(forced), "nonce": secrets.token_hex(8)}
        )
        if not stale:
            self.finish()  # Snakemake calls no handler when it has nothing to do
        return stale

    @staticmethod
    def _wildcards(stage: str) -> list[str]:
        return [name for name in ("{dataset}", "{name}") if name in stages.receipt_pattern(stage)]


def _hert(words: str) -> str:
    """Snakemake fills in the braces, and `:q` quotes for the system's shell."""
    options = "--threads {threads} --gpus {resources.gpu} --log {log:q}"
    return f"{{build.python:q}} -P -m hert {words} {options}"


def _skip_backups(persistence: Any) -> None:
    """Snakemake would copy `update` outputs before a job, and copy them back if it fails.

    Jobs replace their outputs whole, so that gains nothing, and on a full disk it would put half a copy
    in the place of a finished shard.
    """
    persistence.backup_output = lambda _: None
    persistence.restore_output = Path.exists


def _fetches_needed(stale: set[str], jobs: list[Job]) -> set[str]:
    """A preset whose meshes are not here, as in a clone, is fetched only once a job has to read them."""
    reading = {job.dataset for job in jobs if str(job) in stale and job.stage in ("label", "shard")}
    fetches = (job for job in jobs if stages.STAGES[job.stage].fills_source and job.dataset in reading)
    return {str(job) for job in fetches if is_absent(job.sources["raw"])}


def _with_followers(chosen: set[str], jobs: list[Job]) -> set[str]:
    """The chosen jobs, and all that read their outputs, directly or not."""
    found: set[str] = set()
    affected: set[Path] = set()
    for job in jobs:
        if str(job) in chosen or not affected.isdisjoint(job.inputs):
            found.add(str(job))
            affected.update([*job.outputs, job.receipt])
    return found
