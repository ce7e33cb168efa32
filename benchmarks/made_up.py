"""Large indexes of made-up entries, whose vectors lie around those of a real index's parts."""

import hashlib
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

import hert
from hert.progress import progress
from hert.search.indexing.fitting import with_rows
from hert.search.indexing.opening import writing
from hert.search.shapes import Shape
from hert.search.spec import EmbeddingSpec
from hert.search.store.record import Record, write_record
from hert.search.store.writer import File, new_generation

PER_FOLDER = 200
PER_FAMILY = 20
SPREAD = 0.5  # of a family around its real part, and of its members around it, against the real parts' spread


def make_up(real: Path, out: Path, entries: int, meshes: Path | None = None, threads: int = 1) -> None:
    """Fits an index at `out` to them. In `meshes`, each gets a file of a few bytes that the index accepts."""
    with hert.open_index(real) as index:
        spec, originals = index.spec, [index.store.shape(row) for row in index.store.file_rows]
    store_shapes(out, spec, _around(originals, entries), entries, meshes, threads)


def store_shapes(
    out: Path,
    spec: EmbeddingSpec,
    shapes: Iterable[Shape],
    entries: int,
    meshes: Path | None = None,
    threads: int = 1,
) -> None:
    shutil.rmtree(out, ignore_errors=True)
    with writing(out, False, []) as writer, writer.database.transaction():
        files = {}
        for number, shape in enumerate(progress(shapes, "making up", entries)):
            folder = f"aisle_{number // PER_FOLDER // 50:03}/shelf_{number // PER_FOLDER % 50:02}"
            path, content = f"{folder}/part_{number:07}.stl", str(number).encode()
            files[path] = File(spec.key_of(path, hashlib.sha256(content).hexdigest()), folder)
            writer.shapes.add(files[path].key, [shape])
            if meshes:
                if not number % PER_FOLDER:
                    (meshes / folder).mkdir(parents=True)
                (meshes / path).write_bytes(content)
        writer.put_files(files)
        writer.drop_loose_shapes()
        record = Record(spec, meshes and str(meshes.resolve()), generation=new_generation(), files=entries)
        write_record(writer.database, with_rows(writer, record, [], threads))


def _around(originals: list[Shape], count: int) -> Iterator[Shape]:
    random = np.random.default_rng(0)
    real = {name: np.stack([shape.features[name] for shape in originals]) for name in originals[0].features}

    def steps() -> dict[str, np.ndarray]:
        """Half along the differences between real parts, and half in any direction."""
        a, b = random.integers(len(originals), size=(2, PER_FAMILY + 1))
        along = {name: (rows[a] - rows[b]) / 2 for name, rows in real.items()}
        noise = {name: random.standard_normal(rows.shape, np.float32) for name, rows in along.items()}
        return {name: SPREAD * (rows + noise[name] * rows.std(axis=0)) for name, rows in along.items()}

    def varied(values: np.ndarray | None) -> np.ndarray | None:
        return None if values is None else (values + random.normal(0, 0.02, values.shape)).astype(np.float32)

    for first in range(0, count, PER_FAMILY):
        original, step = originals[random.integers(len(originals))], steps()
        # The picture is shrunk and the surface left out, or a million entries would take 30 GB.
        original = replace(original, thumbnail=original.thumbnail[::8, ::8], surface=None)
        for member in range(1, 1 + min(PER_FAMILY, count - first)):
            features = {name: original.features[name] + rows[0] + rows[member] for name, rows in step.items()}
            marks = {"signature": varied(original.signature), "invariants": varied(original.invariants)}
            yield replace(original, features=features, **marks).scaled(2 ** random.uniform(-2, 2))
