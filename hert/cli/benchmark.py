"""Commands that import features, fit methods and score embeddings."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hert.evaluation.names import LEAVE_ONE_OUT, METRICS, PROTOCOLS, STANDARD
from hert.parallel import ONE_THREAD

if TYPE_CHECKING:
    import numpy as np

    from hert.storage.features import FeatureTable

INPUT_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT_FILE = click.Path(dir_okay=False, path_type=Path)
OUTPUT_FOLDER = click.Path(file_okay=False, path_type=Path)

closed_set_option = click.option(
    "--closed-set", is_flag=True, help="Accept queries of training classes, and mark the scores so."
)


def method_options(command: Callable) -> Callable:
    for option in (
        click.option("--threads", default=1, show_default=True, type=click.IntRange(min=1)),
        click.option("--device", default="auto", show_default=True, help="auto, cpu, cuda or cuda:N."),
        click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE", help="As hre.epochs=10."),
        click.option("--method", default="hert", show_default=True, help="A name, or module:function."),
    ):
        command = option(command)
    return command


@click.command("import-features")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=INPUT_FILE)
@click.option("--labels", type=INPUT_FILE, help="A CSV with a row for each object: id, coarse, fine, split.")
@click.option("--out", required=True, type=OUTPUT_FILE, help="The features file to write.")
def import_features(files: tuple[Path, ...], labels: Path | None, out: Path) -> None:
    """Make a features file of .npy or .npz arrays and their --labels, or of the HGM2R authors' files."""
    from hert.evaluation import authors, outside
    from hert.storage.features import write_features

    _keep_inputs(out, *files, *filter(None, [labels]))
    table = outside.import_arrays(files, labels) if labels else authors.import_features(files)
    write_features(out, table)
    click.echo(f"{out}: {len(table.id)} objects with features by {', '.join(table.features)}")


@click.command()
@click.argument("features", type=INPUT_FILE)
@method_options
@click.option("--seed", default=0, show_default=True, type=click.IntRange(0, 2**32 - 1))
@click.option("--out", required=True, type=OUTPUT_FOLDER, help="The folder for embeddings and scores.")
@click.option("--protocol", default=STANDARD, show_default=True, type=click.Choice(list(PROTOCOLS)))
@closed_set_option
def fit(
    features: Path,
    method: str,
    seed: int,
    out: Path,
    assignments: tuple[str, ...],
    protocol: str,
    device: str,
    threads: int,
    closed_set: bool,
) -> None:
    """Fit one method on a features file, and score it."""
    os.environ.update(ONE_THREAD)  # before NumPy loads; `Compute` uses the cores of --threads
    from hert.cli.assignments import method_settings
    from hert.storage.features import read_features

    # Mistakes in the settings and in the file are reported before torch loads, which takes seconds.
    settings = method_settings(method, assignments)
    _keep_inputs(out / "embeddings.h5", features)
    table = read_features(features)
    marks = _marks(table, features, closed_set)

    from hert.compute import Compute
    from hert.evaluation.fitting import fit_once, write_fit
    from hert.evaluation.results import provenance
    from hert.methods.table import describe
    from hert.methods.task import Run
    from hert.storage.atomic import write_json

    run = Run(seed, settings, Compute.choose(device, threads))
    embedding, losses = fit_once(table, method, run, protocol)
    (out / "metrics.json").unlink(missing_ok=True)  # an earlier fit's scores must not pass for this one's
    write_fit(out / "embeddings.h5", embedding, losses, table.id, **marks)
    write_json(out / "provenance.json", provenance(table.models, {method: describe(method)}) | marks)
    _print_scores(embedding, table, protocol, marks, out / "metrics.json")


@click.command()
@click.argument("embeddings", type=INPUT_FILE)
@click.argument("labels", type=INPUT_FILE)
@click.option("--out", type=OUTPUT_FILE, help="A JSON file for the scores.")
@click.option("--protocol", default=STANDARD, show_default=True, type=click.Choice([STANDARD, LEAVE_ONE_OUT]))
@closed_set_option
def evaluate(embeddings: Path, labels: Path, out: Path | None, protocol: str, closed_set: bool) -> None:
    """Score EMBEDDINGS (.npy, .npz or .h5) by the LABELS in a features file or a catalog CSV."""
    os.environ.update(ONE_THREAD)
    from hert.evaluation.outside import read_embedding, read_for_scoring

    if out:
        _keep_inputs(out, embeddings, labels)
    table = read_for_scoring(labels)
    marks = _marks(table, labels, closed_set)
    _print_scores(read_embedding(embeddings, table), table, protocol, marks, out)


def _keep_inputs(out: Path, *inputs: Path) -> None:
    if out.exists() and any(out.samefile(path) for path in inputs):
        raise click.UsageError(f"{out} is an input, and would be overwritten: choose another --out")


def _marks(table: "FeatureTable", source: Path, closed_set: bool) -> dict[str, bool]:
    """What every output of a closed-set run carries."""
    from hert.evaluation.cautions import closed_classes, require_open_set

    if not closed_set:
        require_open_set(table, source, "add --closed-set")
    return {"closed_set": True} if closed_classes(table) else {}


def _print_scores(
    embedding: "np.ndarray", table: "FeatureTable", protocol: str, marks: dict[str, bool], out: Path | None
) -> None:
    from dataclasses import replace

    from hert.evaluation.cautions import cautions
    from hert.evaluation.scoring import score, score_without_twins
    from hert.evaluation.statistics import bootstrap_interval
    from hert.evaluation.twins import count_twins, twin_numbers
    from hert.storage.atomic import write_json

    table = replace(table, twin=twin_numbers(table))
    scores = score(embedding, table, protocol)
    twins = count_twins(table)
    for line in (
        *cautions(table, {protocol: scores.left_out}),
        *(f"{n} {kind}" for kind, n in twins.items() if n),
    ):
        click.echo(line, err=True)
    if out:
        write_json(out, scores.means() | marks)
    distinct = score_without_twins(embedding, table, protocol) if twins else None
    low, high = bootstrap_interval(scores.metrics)
    heading = f"{'metric':<12} {'mean':>6}  95% interval over {len(scores.queries)} queries"
    click.echo(heading + "; without twins" * bool(twins) + " (closed set)" * bool(marks))
    for at, mean in enumerate(scores.metrics.mean(0)):
        without = "" if distinct is None else f"; {distinct[at]:.4f}"
        click.echo(f"{METRICS[at]:<12} {mean:.4f}  {low[at]:.4f} to {high[at]:.4f}{without}")
