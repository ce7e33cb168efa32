"""Features files -> embeddings -> scores -> pages and tables."""

from pathlib import Path

from hert.pipeline.plan import feature_sets
from hert.pipeline.rejected import read_rejected
from hert.pipeline.steps.step import Step
from hert.storage import layout
from hert.storage.layout import at


def fit_methods(step: Step) -> None:
    from hert.evaluation.fitting import fit_family

    job, dataset = step.job, step.dataset
    methods = list(job.settings["methods"])
    fit_family(
        job.inputs[0],
        methods,
        dataset.methods,
        dataset.benchmark,
        step.compute,
        job.outputs[0],
        step.checkpoints,
    )


def score(step: Step) -> None:
    from hert.evaluation.results import evaluate

    evaluate(_runs(step), step.file(layout.METRICS).parent, step.checkpoints)


def page(step: Step) -> None:
    from hert.report.page import write_report

    write_report(
        name=step.job.dataset,
        preset=step.dataset.preset,
        scores=step.file(layout.SCORES),
        runs=_runs(step),
        shapes=None if step.dataset.imported else step.shapes,
        labelling=step.json(layout.LABELLING)["labelling"],
        rejected=read_rejected(step.job.dataset),
        settings=dict(step.job.settings),
        out=step.job.outputs[0],
    )


def card(step: Step) -> None:
    from hert.report.card import write_card
    from hert.storage.entries import read_entries
    from hert.storage.features import read_features

    labelling = step.json(layout.LABELLING)
    write_card(
        name=step.job.dataset,
        entries=read_entries(step.file(layout.SCREENED)),
        shapes=read_features(step.dataset.path) if step.dataset.imported else step.shapes,
        labelling=labelling["labelling"],
        rejected=read_rejected(step.job.dataset),
        dropped=labelling["dropped"],
        out=step.job.outputs[0],
    )


def tabulate(step: Step) -> None:
    from hert.report.tables import write_tables

    scores = {name: at(layout.SCORES, name) for name in step.datasets}
    write_tables(scores, step.job.outputs[0].parent, dict(step.job.settings))


def _runs(step: Step) -> dict[str, tuple[Path, list[Path]]]:
    return {
        name: (
            step.file(layout.FEATURES, name),
            [
                step.file(layout.EMBEDDINGS, f"{name}-{family}")
                for family in step.dataset.benchmark.families()
            ],
        )
        for name in feature_sets(step.dataset)
    }
