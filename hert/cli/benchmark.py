"""Commands that fit methods and score embeddings."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hert.evaluation.names import LEAVE_ONE_OUT, PROTOCOLS, STANDARD
from hert.parallel import ONE_THREAD

if TYPE_CHECKING:
    import numpy as np

    from hert.storage.features import FeatureTable

INPUT_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("import-features")
@click.argument("files", metavar="NPY...", nargs=-1, required=True, type=INPUT_FILE)
@click.option("--out", required=True, type=OUTPUT_FILE, help="The features file to write.")
def import_features(files: tuple[Path, ...], out: Path) -> None:
    """Turn the HGM2R authors' .npy files into a features file."""
    from hert.evaluation import authors
    from hert.storage.features import write_features

    _keep_inputs(out, *files)
    table = authors.import_features(files)
    write_features(out, table)
    click.echo(f"{out}: {len(table.id)} objects with features by {', '.join(table.features)}")


@click.command()
@click.argument("features", type=INPUT_FILE)
@click.option("--method", default="hert", show_default=True, help="A name, or package.module:function.")
@click.option("--seed", default=0, show_default=True, type=click.IntRange(0, 2**32 - 1))
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for embeddings.h5 and metrics.json.",
)
@click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE", help="A setting: hre.epochs=10.")
@click.option("--protocol", default=STANDARD, show_default=True, type=click.Choice(list(PROTOCOLS)))
@click.option("--device", default="auto", show_default=True, help="auto, cpu, cuda or cuda:N.")
@click.option("--threads", default=1, show_default=True, type=click.IntRange(min=1))
def fit(
    features: Path,
    method: str,
    seed: int,
    out: Path,
    assignments: tuple[str, ...],
    protocol: str,
    device: str,
    threads: int,
) -> None:
    """Fit one method on a features file, and score it."""
    os.environ.update(ONE_THREAD)  # before NumPy loads; --threads is spent by `Compute`
    from hert.cli.assignments import method_settings

    settings = method_settings(method, assignments)  # a typing error is reported before torch loads

    from hert.compute import Compute
    from hert.evaluation.fitting import fit_once, write_fit
    from hert.methods.task import Run
    from hert.storage.features import read_features

    _keep_inputs(out / "embeddings.h5", features)
    table = read_features(features)
    embedding, losses = fit_once(
        table, method, Run(seed, settings, Compute.choose(device, threads)), protocol
    )
    (out / "metrics.json").unlink(missing_ok=True)  # never an earlier fit's scores beside this one
    write_fit(out / "embeddings.h5", embedding, losses, table.id)
    _print_scores(embedding, table, protocol, out / "metrics.json")


@click.command()
@click.argument("embeddings", type=INPUT_FILE)
@click.argument("labels", type=INPUT_FILE)
@click.option("--out", type=OUTPUT_FILE, help="A JSON file for the scores.")
@click.option("--protocol", default=STANDARD, show_default=True, type=click.Choice([STANDARD, LEAVE_ONE_OUT]))
def evaluate(embeddings: Path, labels: Path, out: Path | None, protocol: str) -> None:
    """Score EMBEDDINGS (.npy or .h5) by the LABELS in a features file or a catalog CSV."""
    os.environ.update(ONE_THREAD)
    from hert.evaluation.outside import read_any_labels, read_embedding

    if out:
        _keep_inputs(out, embeddings, labels)
    table = read_any_labels(labels)
    _print_scores(read_embedding(embeddings, table), table, protocol, out)


def _keep_inputs(out: Path, *inputs: Path) -> None:
    if out.exists() and any(out.samefile(path) for path in inputs):
        raise click.UsageError(f"{out} is an input, and would be overwritten: choose another --out")


def _print_scores(embedding: "np.ndarray", table: "FeatureTable", protocol: str, out: Path | None) -> None:
    from hert.evaluation.cautions import cautions
    from hert.evaluation.scoring import score
    from hert.evaluation.statistics import bootstrap_interval
    from hert.storage.atomic import write_json

    scores = score(embedding, table, protocol)
    for caution in cautions(table, {protocol: scores.left_out}):
        click.echo(caution, err=True)
    if out:
        write_json(out, scores.means())
    click.echo(f"{'metric':<12} {'mean':>6}  95% interval over {len(scores.queries)} queries")
    for (metric, mean), low, high in zip(
        scores.means().items(), *bootstrap_interval(scores.metrics), strict=True
    ):
        click.echo(f"{metric:<12} {mean:.4f}  {low:.4f} to {high:.4f}")
