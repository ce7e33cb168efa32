"""Features files -> embeddings -> scores -> pages and tables."""

import json
from typing import TYPE_CHECKING

from hert.pipeline.params import resolve
from hert.pipeline.plan import fit_file
from hert.pipeline.rejected import read_rejected
from hert.pipeline.steps.step import Step
from hert.pipeline.variants import IMPORTED, feature_sets
from hert.storage import layout
from hert.storage.layout import at

if TYPE_CHECKING:
    from hert.evaluation.results import SplitFiles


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

    evaluate(
        _files(step), step.file(layout.METRICS).parent, step.dataset.benchmark.baseline, step.checkpoints
    )


def page(step: Step) -> None:
    from hert.report.page import write_report
    from hert.report.tuning import tuning_tables

    dataset = step.dataset
    tunings = dict(zip(dataset.tuning, step.job.sources.values(), strict=True))
    untouched = resolve({"datasets": {"any": {"path": ".", "preset": dataset.preset}}})["any"]
    write_report(
        name=step.job.dataset,
        preset=dataset.preset,
        files=_files(step),
        shapes=None if dataset.imported else step.shapes,
        labelling=step.json(layout.LABELLING)["labelling"],
        notes=step.json(layout.LABELLING)["notes"],
        rejected=read_rejected(step.job.dataset),
        settings=dict(step.job.settings),
        out=step.job.outputs[0],
        baseline=dataset.benchmark.baseline,
        tuning=tuning_tables(dataset.benchmark, dataset.methods, untouched.methods, tunings),
    )


def card(step: Step) -> None:
    from hert.evaluation.twins import twin_numbers
    from hert.pipeline.steps.features import twins_among
    from hert.report.card import write_card
    from hert.storage.entries import read_entries
    from hert.storage.features import read_label_columns

    labelling, entries = step.json(layout.LABELLING), read_entries(step.file(layout.SCREENED))
    if step.dataset.imported:
        twin, pictures = twin_numbers(read_label_columns(step.file(layout.FEATURES, IMPORTED))), None
    else:
        twin, pictures = twins_among(step, [entry.path for entry in entries]), step.shapes
    write_card(
        name=step.job.dataset,
        entries=entries,
        twin=twin,
        pictures=pictures,
        labelling=labelling["labelling"],
        notes=labelling["notes"],
        rejected=read_rejected(step.job.dataset),
        dropped=labelling["dropped"],
        out=step.job.outputs[0],
    )


def tabulate(step: Step) -> None:
    from hert.report.tables import write_tables

    scores = {name: at(layout.SCORES, name) for name in step.datasets}
    notes = {name: json.loads(at(layout.LABELLING, name).read_bytes())["notes"] for name in step.datasets}
    write_tables(scores, step.job.outputs[0].parent, dict(step.job.settings), notes)


def _files(step: Step) -> dict[str, list["SplitFiles"]]:
    """By feature set, the files of each split."""
    from hert.evaluation.results import SplitFiles

    files: dict[str, list[SplitFiles]] = {}
    for variant in feature_sets(step.dataset):
        fits = [fit_file(step.job.dataset, variant, family) for family in step.dataset.benchmark.families()]
        files.setdefault(variant.of, []).append(SplitFiles(step.file(layout.FEATURES, variant.name), fits))
    return files
