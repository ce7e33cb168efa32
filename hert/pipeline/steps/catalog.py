"""Raw files -> labels and a split."""

from functools import cache

from hert.pipeline.steps.imported import catalog_of_features
from hert.pipeline.steps.step import Step
from hert.storage import layout
from hert.storage.atomic import write_json
from hert.storage.entries import write_entries


def fetch_raw(step: Step) -> None:
    from hert.datasets.fetch import fetch

    fetch(str(step.dataset.preset), step.dataset.path, step.dataset.catalog)


def label(step: Step) -> str:
    dataset = step.dataset
    dataset.require_path(step.job.dataset)
    if dataset.imported:
        catalog, hashes = catalog_of_features(step), {}
    else:
        from hert.datasets.build import build_catalog

        digest = cache(step.digests.of_mesh)
        catalog = build_catalog(
            dataset.path, dataset.preset, dataset.catalog, step.threads, step.cache, digest
        )
        hashes = {entry.path: digest(dataset.path / entry.path) for entry in catalog.entries}
    write_entries(step.file(layout.CATALOG), catalog.entries)
    write_json(step.file(layout.LABELLING), {k: v for k, v in vars(catalog).items() if k != "entries"})
    write_json(step.file(layout.MESH_HASHES), dict(sorted(hashes.items())))
    return "\n".join([f"{len(catalog.entries)} objects", *catalog.notes])
