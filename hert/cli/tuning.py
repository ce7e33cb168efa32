"""The command that chooses a method's settings."""

import os
from itertools import product
from pathlib import Path

import click

from hert.cli.benchmark import INPUT_FILE, OUTPUT_FOLDER, method_options
from hert.parallel import ONE_THREAD

MOST_SETTINGS = 10_000


@click.command()
@click.argument("features", type=INPUT_FILE)
@click.option("--grid", "axes", required=True, multiple=True, metavar="KEY=A,B,C", help="Values to try.")
@click.option("--out", required=True, type=OUTPUT_FOLDER, help="The folder for tuning.json.")
@click.option("--folds", default=3, show_default=True, type=click.IntRange(min=2), help="Groups of classes.")
@click.option("--seeds", default=3, show_default=True, type=click.IntRange(min=1), help="For each setting.")
@method_options
def tune(
    features: Path,
    axes: tuple[str, ...],
    out: Path,
    folds: int,
    seeds: int,
    method: str,
    assignments: tuple[str, ...],
    device: str,
    threads: int,
) -> None:
    """Score every setting of a grid on seen classes, held out in turn. Run it again to resume."""
    os.environ.update(ONE_THREAD)
    from hert.cli.assignments import grid_of, method_settings

    grid = grid_of(axes, MOST_SETTINGS)
    points = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    candidates = [method_settings(method, assignments, point) for point in points]

    from hert.compute import Compute
    from hert.evaluation import tuning
    from hert.evaluation.names import HEADLINE
    from hert.evaluation.statistics import SIGNIFICANCE
    from hert.storage.atomic import write_json
    from hert.storage.features import read_features

    seen = tuning.seen_objects(read_features(features))
    dealt = tuning.deal_folds(seen, folds)
    (out / "tuning.json").unlink(missing_ok=True)  # an earlier grid's choice must not pass for this one's
    compute = Compute.choose(device, threads)
    outcomes = tuning.tune(seen, dealt, method, candidates, seeds, compute, out / "fits")
    trials = {at: trial for at, trial in enumerate(outcomes) if not isinstance(trial, str)}
    best = max(trials, key=lambda at: trials[at].mean)
    tried = [point | {HEADLINE: trials[at].mean if at in trials else None} for at, point in enumerate(points)]
    write_json(out / "tuning.json", {"tried": tried, "best": tried[best]})

    classes = sum(map(len, dealt))
    click.echo(f"{HEADLINE} on {classes} seen classes, held out in {len(dealt)} folds:")
    for at, (point, trial) in enumerate(zip(points, outcomes, strict=True)):
        setting = " ".join(f"{key}={value}" for key, value in point.items())
        if isinstance(trial, str):
            click.echo(f"  {setting}: failed: {trial}")
            continue
        spread = "" if trial.deviation is None else f" (deviation over seeds {trial.deviation:.4f})"
        verdict = "worse" if trial.p_value < SIGNIFICANCE else "not clearly worse"
        click.echo(f"  {setting}: {trial.mean:.4f}{spread}, {'best' if at == best else verdict}")
    if len(trials) > 1 and all(trial.p_value >= SIGNIFICANCE for trial in trials.values()):
        click.echo(
            f"The {classes} seen classes are too few to tell these settings apart: "
            "none is clearly worse than the best."
        )
