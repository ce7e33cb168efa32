"""Commands that make a workspace and run its jobs."""

import shlex
from contextlib import suppress
from pathlib import Path

import click

from hert.errors import HertError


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


@click.command(hidden=True)
@click.argument("stage")
@click.argument("dataset", default="")
@click.argument("name", default="")
@click.option("--threads", default=1)
@click.option("--gpus", default=0)
@click.option("--log", type=Path, required=True)
def job(stage: str, dataset: str, name: str, threads: int, gpus: int, log: Path) -> None:
    """Run one job. Snakemake calls this."""
    from hert.pipeline.runner import log_to, run_job

    log_to(log)
    run_job((stage, dataset, name), threads, gpus > 0)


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
