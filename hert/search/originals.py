"""The files that were indexed. Each is given out only while it has the indexed content."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from hert.errors import HertError
from hert.preprocessing.mesh import Mesh, MeshError
from hert.running.workers import Failure
from hert.search.spec import EmbeddingSpec
from hert.storage.digests import Digests

if TYPE_CHECKING:
    from hert.search.index import Index

CHANGED = "its file has changed since it was indexed"


def open_original(index: "Index", row: int) -> BinaryIO:
    path = _located(index, row)
    file = path.open("rb")
    before = os.fstat(file.fileno())
    is_indexed = _spec_of(path, index.store.record.specs, index.store.file_key(row))
    after = path.stat()  # the path must have led to the open file while it was hashed
    if is_indexed and os.path.samestat(before, after) and before.st_mtime_ns == after.st_mtime_ns:
        return file
    file.close()
    raise HertError(CHANGED)


def read_original(index: "Index", row: int) -> Mesh:
    """The part's surface, in its file's unit."""
    task = _located(index, row), index.store.record.specs, index.store.file_key(row)
    if isinstance(mesh := index.workers.call(_read, task), Failure):
        raise HertError(mesh.cause)
    return mesh


def _located(index: "Index", row: int) -> Path:
    name = index.store.part(row).path
    # The bytes of a name that is not UTF-8 are spelled out in the index.
    odd = os.fsdecode(re.sub(rb"\\x([89a-f][0-9a-f])", lambda byte: bytes([int(byte[1], 16)]), name.encode()))
    for spelling in (name, odd):
        if index.meshes and (path := index.meshes.absolute() / spelling).is_file():
            return path
    raise HertError("its file is not where it was indexed; `hert serve --meshes` names a new place")


def _spec_of(path: Path, specs: Sequence[EmbeddingSpec], key: str) -> EmbeddingSpec | None:
    """The spec under which the file's present content has this key."""
    content = Digests().of_mesh(path) or ""
    return next((spec for spec in specs if spec.key_of(path.name, content) == key), None)


def _read(task: tuple[Path, Sequence[EmbeddingSpec], str]) -> Mesh:
    """Runs in a worker."""
    from hert.preprocessing.isolation import isolate
    from hert.preprocessing.reading import read_mesh

    spec = _spec_of(*task)
    mesh = read_mesh(task[0]) if spec else None
    if not spec or not mesh or not _spec_of(*task):  # it may change meanwhile
        raise MeshError(CHANGED)
    return isolate(mesh) if spec.isolation_version else mesh
