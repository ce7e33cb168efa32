"""Raw files -> labels and a split."""

from hert.datasets.catalog import Catalog, Entry, write_entries
from hert.pipeline import stages
from hert.pipeline.steps.step import Step
from hert.storage.atomic import write_json


def fetch_raw(step: Step) -> None:
    from hert.datasets.fetch import fetch

    fetch(str(step.dataset.preset), step.dataset.path, step.dataset.catalog)


def label(step: Step) -> str:
    dataset = step.dataset
    dataset.require_path(step.job.dataset)
    if dataset.imported:
        catalog, hashes = _catalog_of_features(step), {}
    else:
        from hert.datasets.build import build_catalog

        cache = step.cache / f"version-{stages.STAGES[step.job.stage].version}"
        catalog = build_catalog(dataset.path, dataset.preset, dataset.catalog, step.threads, cache)
        hashes = {entry.path: step.digests.of(dataset.path / entry.path) for entry in catalog.entries}
    write_entries(step.file(stages.CATALOG), catalog.entries)
    write_json(step.file(stages.LABELLING), {k: v for k, v in vars(catalog).items() if k != "entries"})
    write_json(step.file(stages.MESH_HASHES), dict(sorted(hashes.items())))
    return f"{len(catalog.entries)} objects"


def _catalog_of_features(step: Step) -> Catalog:
    from hert.storage.features import read_features

    table = read_features(step.dataset.path)
    entries = [
        Entry(*map(str, row)) for row in zip(table.id, table.coarse, table.fine, table.split, strict=True)
    ]
    return Catalog(entries, "as in the features file", split_given=True)
