"""Commands that make a workspace and run its jobs."""

import os
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from hert.cli.index_jobs import run_index_job
from hert.errors import HertError
from hert.parallel import ONE_THREAD


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--dataset",
    "datasets",
    multiple=True,
    metavar="NAME=PATH",
    help="A folder of meshes or a features file. A preset's name alone downloads it. Default: the demo.",
)
@click.option(
    "--up",
    type=click.Choice(["y", "z", "unknown"], case_sensitive=False),
    help="The meshes' up axis. Default: the preset's, or else unknown.",
)
def init(folder: Path, datasets: tuple[str, ...], up: str | None) -> None:
    """Make a workspace, or add data sets to one. No file is overwritten."""
    from hert.pipeline import workspace

    pairs = (dataset.partition("=") for dataset in datasets)
    paths = {name: Path(path).expanduser() if path else None for name, _, path in pairs}
    if len(paths) < len(datasets):
        raise click.UsageError("two data sets have one name")
    workspace.init(folder, paths, up)
    click.echo(f"Build it with: cd {shlex.quote(str(folder))} && snakemake  (or: dvc repro)")


def _job_options(command: Any) -> Any:
    command = click.option("--threads", default=1)(command)
    command = click.option("--gpus", default=0)(command)
    return click.option("--log", type=Path, required=True)(command)


@click.command(hidden=True)
@click.argument("stage")
@click.argument("dataset", default="")
@click.argument("name", default="")
@_job_options
def job(stage: str, dataset: str, name: str, threads: int, gpus: int, log: Path) -> None:
    """Run one job. Snakemake calls this."""
    from hert.pipeline.runner import log_to, run_job

    log_to(log)
    run_job((stage, dataset, name), threads, gpus > 0)


@click.command("index-job", hidden=True)
@click.argument("index")
@click.argument("step", type=click.Choice(["survey", "shard", "join"]))
@click.argument("shard", default="")
@_job_options
def index_job(index: str, step: str, shard: str, threads: int, gpus: int, log: Path) -> None:
    """Run one job of an index. Snakemake calls this."""
    os.environ.update(ONE_THREAD)  # before NumPy is imported
    from hert.pipeline.runner import log_to
    from hert.pipeline.state import announce_job

    log_to(log)
    with announce_job():
        print(run_index_job(index, step, shard, threads, gpus > 0))


@click.command(hidden=True)
@click.argument("dataset", required=False)
def prepare(dataset: str | None) -> None:
    """Tell DVC what is stale. Its first stage calls this for a data set, and our start-up hook for all."""
    from hert.pipeline import dvc_stamps

    if dataset:
        dvc_stamps.prepare(dataset)
    else:
        with suppress(HertError):  # DVC now has to run its first stage, which reports it
            dvc_stamps.prepare()
