"""params.yaml -> the jobs that build its data sets."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from hert.backbones import table as backbone_table
from hert.datasets.catalog import SHAPE_RULE_VERSION
from hert.methods import table as method_table
from hert.pipeline.jobs import Job
from hert.pipeline.params import Dataset
from hert.pipeline.variants import Variant, backbones, feature_sets, split_name
from hert.preprocessing import settings as preprocessing
from hert.running.plugins import code_files, is_plugin
from hert.storage import layout
from hert.storage.layout import at


def plan(datasets: Mapping[str, Dataset]) -> list[Job]:
    """Every job, each after those that it needs."""
    jobs = [job for name, dataset in datasets.items() for job in _jobs_of(name, dataset)]
    presets = {name: dataset.preset for name, dataset in datasets.items()}
    results = (layout.SCORES, layout.LABELLING, layout.REPORT, layout.CARD)
    inputs = [at(pattern, name) for name in datasets for pattern in results]
    return [*jobs, Job("tabulate", settings=presets, inputs=inputs)] if datasets else []


def shard_names(dataset: Dataset) -> list[str]:
    return [] if dataset.imported else [f"{index:02}" for index in range(dataset.shards.count)]


def split_file(dataset: str, split: int) -> Path:
    return at(layout.SPLIT, dataset, split_name(split)) if split > 1 else at(layout.SCREENED, dataset)


def fit_file(dataset: str, feature_set: Variant, family: str) -> Path:
    return at(layout.EMBEDDINGS, dataset, f"{feature_set.name}-{family}")


def _jobs_of(name: str, dataset: Dataset) -> Iterator[Job]:
    yield from _shape_jobs(name, dataset)
    yield from _split_jobs(name, dataset)
    yield from _feature_jobs(name, dataset)
    yield from _result_jobs(name, dataset)


def _shape_jobs(name: str, dataset: Dataset) -> Iterator[Job]:
    job, file = partial(Job, dataset=name), partial(at, dataset=name)
    labelling, raw = {"preset": dataset.preset, **asdict(dataset.catalog)}, {"raw": dataset.path}
    del labelling["splits"]  # the first split is the same however many follow
    fetched = []
    if dataset.preset and not dataset.imported:
        yield (fetch := job("fetch", settings=labelling, sources=raw))
        fetched = [fetch.receipt]
    versions = {"shape_class": SHAPE_RULE_VERSION, "reading": preprocessing.VERSION}
    yield job("label", settings=labelling, inputs=fetched, sources=raw, versions=versions)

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


def _split_jobs(name: str, dataset: Dataset) -> Iterator[Job]:
    job, inputs = partial(Job, dataset=name), [at(layout.SCREENED, name), at(layout.SHAPE_KEYS, name)]
    yield job("training_set", inputs=inputs)
    for split in range(2, dataset.catalog.splits + 1):
        yield job(
            "redraw",
            name=split_name(split),
            settings=asdict(dataset.catalog) | {"splits": None, "split": split},
            inputs=inputs,
            sources={"raw": dataset.path} if dataset.imported else {},
        )


def _feature_jobs(name: str, dataset: Dataset) -> Iterator[Job]:
    """Backbones depend on the keys of the rows that they read, not on whole shards."""
    job, file = partial(Job, dataset=name), partial(at, dataset=name)
    for backbone in backbones(dataset).values():
        info = backbone_table.describe(backbone.of)
        settings = backbone_table.settings_of(backbone.of, dataset.backbones)
        seeded = {"seed": dataset.backbones.seed, **settings}
        sources = _code_of(backbone.of)
        if settings.get("model") and (model := Path(str(settings["model"])).expanduser()).is_dir():
            sources["model"] = model
        its_job = partial(job, name=backbone.name, sources=sources, versions={backbone.of: info.version})
        inputs = [file(layout.SHAPE_KEYS)]
        if info.trains(dataset.backbones):
            pattern = layout.SPLIT_TRAINING_SET if backbone.split > 1 else layout.TRAINING_SET
            yield its_job(
                "train_backbone", settings=seeded, inputs=[file(pattern, name=split_name(backbone.split))]
            )
            inputs.append(file(layout.WEIGHTS, name=backbone.name))
        yield its_job("embed", settings=seeded if is_plugin(backbone.of) else settings, inputs=inputs)
    for feature_set, members in feature_sets(dataset).items():
        made = [
            file(pattern, name=each.name) for each in members for pattern in (layout.VECTORS, layout.MODEL)
        ]
        yield job(
            "assemble",
            name=feature_set.name,
            inputs=[split_file(name, feature_set.split), file(layout.SHAPE_KEYS), *made],
            sources={"raw": dataset.path} if dataset.imported else {},
        )


def _result_jobs(name: str, dataset: Dataset) -> Iterator[Job]:
    job, file = partial(Job, dataset=name), partial(at, dataset=name)
    runs = []
    for feature_set in feature_sets(dataset):
        runs.append(features := file(layout.FEATURES, name=feature_set.name))
        for family, methods in dataset.benchmark.families().items():
            runs.append(fits := fit_file(name, feature_set, family))
            yield job(
                "fit_methods",
                name=fits.stem,
                settings=_fit_settings(dataset, methods),
                inputs=[features],
                sources={role: path for method in methods for role, path in _code_of(method).items()},
                versions={method: method_table.describe(method).version for method in methods},
            )
    yield job("score", settings={"baseline": dataset.benchmark.baseline}, inputs=runs)
    shapes = [file(layout.LABELLING), file(layout.REJECTED), file(layout.SCREENED), file(layout.SHAPE_KEYS)]
    yield job("card", inputs=shapes + runs[:1] * dataset.imported)
    yield job(
        "page",
        settings={key: value for key, value in asdict(dataset).items() if key not in ("path", "tuning")},
        inputs=[file(layout.SCORES), file(layout.PROVENANCE), file(layout.CARD), *runs, *shapes],
        sources={f"tuning of {method}": folder / "tuning.json" for method, folder in dataset.tuning.items()},
    )


def _fit_settings(dataset: Dataset, methods: Sequence[str]) -> dict[str, Any]:
    benchmark = dataset.benchmark
    settings = {method: benchmark.settings_of(method, dataset.methods) for method in methods}
    return {
        "seeds": benchmark.seeds if any(method_table.describe(method).seeded for method in methods) else None,
        "held_out": benchmark.held_out,
        "leave_one_out": benchmark.leave_one_out,
        "methods": {
            method: own if isinstance(own, dict) else asdict(own) for method, own in settings.items()
        },
    }


def _code_of(name: str) -> dict[str, Path]:
    """The files of a user's method or backbone, so that editing one makes its results stale."""
    return {f"code of {module}": file for module, file in code_files(name).items()} if is_plugin(name) else {}
