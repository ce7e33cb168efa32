"""params.yaml -> the jobs that build its data sets."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from hert.backbones.table import BACKBONES, FEATURE_SETS
from hert.methods.table import describe, users_file
from hert.pipeline.jobs import Job
from hert.pipeline.params import Dataset
from hert.storage import layout
from hert.storage.layout import at

IMPORTED = "imported"  # the one feature set of a data set that is a features file


def plan(datasets: Mapping[str, Dataset]) -> list[Job]:
    """Every job, each after those that it needs."""
    jobs = [job for name, dataset in datasets.items() for job in _jobs_of(name, dataset)]
    presets = {name: dataset.preset for name, dataset in datasets.items()}
    return [*jobs, Job("tabulate", settings=presets, inputs=[at(layout.SCORES, name) for name in datasets])]


def shard_names(dataset: Dataset) -> list[str]:
    return [] if dataset.imported else [f"{index:02}" for index in range(dataset.shards.count)]


def feature_sets(dataset: Dataset) -> dict[str, tuple[str, ...]]:
    """Feature set -> its backbones."""
    if dataset.imported:
        return {IMPORTED: ()}
    return {name: FEATURE_SETS[name] for name in dataset.benchmark.feature_sets}


def _jobs_of(name: str, dataset: Dataset) -> Iterator[Job]:
    yield from _shape_jobs(name, dataset)
    yield from _feature_jobs(name, dataset)
    yield from _result_jobs(name, dataset)


def _shape_jobs(name: str, dataset: Dataset) -> Iterator[Job]:
    job, file = partial(Job, dataset=name), partial(at, dataset=name)
    labelling, raw = {"preset": dataset.preset, **asdict(dataset.catalog)}, {"raw": dataset.path}
    fetched = []
    if dataset.preset and not dataset.imported:
        yield (fetch := job("fetch", settings=labelling, sources=raw))
        fetched = [fetch.receipt]
    yield job("label", settings=labelling, inputs=fetched, sources=raw)

    shaping = {"up": dataset.up, **asdict(dataset.preprocess), **asdict(dataset.shards)}
    for shard in shard_names(dataset):
        yield job("shard", name=shard, settings=shaping, inputs=[file(layout.MESH_HASHES)])
    shards = [file(layout.SHARD, name=shard) for shard in shard_names(dataset)]
    yield job("list_rejected", inputs=[file(layout.LABELLING), *shards])
    yield job(
        "screen",
        settings={"accept_rejected": dataset.accept_rejected},
        inputs=[file(layout.CATALOG), file(layout.LABELLING), file(layout.REJECTED), *shards],
    )


def _feature_jobs(name: str, dataset: Dataset) -> Iterator[Job]:
    """Backbones depend on the keys of the rows that they read, not on whole shards."""
    job, file = partial(Job, dataset=name), partial(at, dataset=name)
    yield job("training_set", inputs=[file(layout.SCREENED), file(layout.SHAPE_KEYS)])
    for backbone in dict.fromkeys(b for members in feature_sets(dataset).values() for b in members):
        settings = asdict(getattr(dataset.backbones, backbone))
        model = Path(settings.get("model") or "").expanduser()
        sources = {"model": model} if settings.get("model") and model.is_dir() else {}
        inputs = [file(layout.SHAPE_KEYS)]
        if BACKBONES[backbone].trains(dataset.backbones):
            seeded = {"seed": dataset.backbones.seed, **settings}
            yield job(
                "train_backbone",
                name=backbone,
                settings=seeded,
                inputs=[file(layout.TRAINING_SET)],
                sources=sources,
            )
            inputs.append(file(layout.WEIGHTS, name=backbone))
        yield job("embed", name=backbone, settings=settings, inputs=inputs, sources=sources)
    for feature_set, members in feature_sets(dataset).items():
        yield job(
            "assemble",
            name=feature_set,
            inputs=[file(layout.SCREENED), *(file(layout.VECTORS, name=backbone) for backbone in members)],
            sources={"raw": dataset.path} if dataset.imported else {},
        )


def _result_jobs(name: str, dataset: Dataset) -> Iterator[Job]:
    job, file = partial(Job, dataset=name), partial(at, dataset=name)
    runs = []
    for feature_set in feature_sets(dataset):
        runs.append(features := file(layout.FEATURES, name=feature_set))
        for family, methods in dataset.benchmark.families().items():
            fit = job(
                "fit_methods",
                name=f"{feature_set}-{family}",
                settings=_fit_settings(dataset, methods),
                inputs=[features],
                sources={method: code for method in methods if (code := users_file(method))},
            )
            yield fit
            runs += fit.outputs
    yield job("score", inputs=runs)
    shapes = [file(layout.LABELLING), file(layout.REJECTED), file(layout.SCREENED), file(layout.SHAPE_KEYS)]
    yield job("card", inputs=shapes, sources={"raw": dataset.path} if dataset.imported else {})
    shown = {key: value for key, value in asdict(dataset).items() if key != "path"}
    yield job("page", settings=shown, inputs=[file(layout.SCORES), *runs, *shapes])


def _fit_settings(dataset: Dataset, methods: Sequence[str]) -> dict[str, Any]:
    benchmark = dataset.benchmark
    return {
        "seeds": benchmark.seeds if any(describe(method).seeded for method in methods) else None,
        "held_out": benchmark.held_out,
        "leave_one_out": benchmark.leave_one_out,
        "methods": {
            method: asdict(getattr(dataset.methods, section))
            if (section := describe(method).section)
            else benchmark.own_settings.get(method)
            for method in methods
        },
    }
