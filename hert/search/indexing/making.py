"""Computing the shapes that an index lacks. Each is saved at once, so a killed update loses no work."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from hert.progress import progress
from hert.running.workers import Failure, while_machine_works
from hert.search.indexing.source import CHANGED_MEANWHILE, Source, Wanted
from hert.search.indexing.stamps import spelled
from hert.search.spec import EmbeddingSpec
from hert.search.store.writer import Writer

GPU_FROM = 200  # files; fewer are not worth the seconds that a GPU takes to start


def make_shapes(
    writer: Writer, source: Source, spec: EmbeddingSpec, keys: Mapping[str, str]
) -> tuple[int, dict[str, Failure]]:
    """How many files gave shapes, and why the others gave none. Copies of a file are tried once."""
    seconds = spec.settings.seconds_per_mesh
    failed = {key: Failure(cause) for key, cause in writer.failures(seconds).items()}
    lacking = {key: path for path, key in keys.items() if key not in failed and key not in writer.shapes}
    paths = list(lacking.values())
    wanted = _wanted(writer, source, spec, paths)
    results = while_machine_works(paths, source.make(wanted, len(paths) >= GPU_FROM)) if paths else ()
    for key, shapes in zip(lacking, progress(results, "indexing", len(paths)), strict=True):
        with writer.database.transaction():
            if not isinstance(shapes, Failure):
                writer.shapes.add(key, shapes)
                continue
            failed[key] = replace(shapes, cause=spelled(shapes.cause))  # it may quote a file's name
            if is_lasting(shapes):
                writer.add_failure(key, seconds, failed[key].cause)
    return len(lacking.keys() - failed), {path: failed[key] for path, key in keys.items() if key in failed}


def is_lasting(failure: Failure) -> bool:
    """Whether the file's content is to blame, so that trying it again would be of no use."""
    return not failure.of_machine and failure != CHANGED_MEANWHILE


def _wanted(writer: Writer, source: Source, spec: EmbeddingSpec, paths: Iterable[str]) -> Iterator[Wanted]:
    """When one backbone changes, the others' features are taken from the old shapes."""
    old = record.spec if (record := writer.record) else spec
    alike = [name for name in spec.networks if old != spec and spec.embeds_like(old, name)]
    old_keys = old.row_keys(source.shape_keys) if alike else {}
    for path in paths:
        features = writer.shapes.features(old_keys[path]) if alike and old_keys[path] in writer.shapes else {}
        yield Wanted(path, {name: features[name] for name in alike if name in features})
