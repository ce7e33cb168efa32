"""One update of an index: from what has changed in its source to one transaction."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from hert.errors import HertError, first_causes
from hert.running.workers import Failure
from hert.search.indexing.comparison import Comparison, compare, require_same_folder
from hert.search.indexing.fitting import with_rows
from hert.search.indexing.making import is_lasting, make_shapes
from hert.search.indexing.source import Source
from hert.search.indexing.stamps import remember
from hert.search.spec import EmbeddingSpec
from hert.search.store.reader import broken_files
from hert.search.store.record import Record, write_record
from hert.search.store.writer import File, Writer, new_generation
from hert.search.user_table.table import update_table
from hert.storage.paths import relative

Table = Path | Literal[False] | None  # a table of the user's, none, or the one that the index remembers


@dataclass(frozen=True)
class Changes:
    parts: int
    added: int = 0
    changed: int = 0
    renamed: int = 0
    removed: list[str] = field(default_factory=list)
    made: int = 0  # files whose shapes this update had to compute
    kept: dict[str, str] = field(default_factory=dict)  # parts whose files cannot be used now -> cause
    rejected: dict[str, str] = field(default_factory=dict)  # what is not in the index -> cause
    notes: list[str] = field(default_factory=list)


class Update:
    """A part whose file cannot be seen or read now keeps its old shapes, unless `drop_missing` is set."""

    def __init__(self, writer: Writer, source: Source, spec: EmbeddingSpec, drop_missing: bool) -> None:
        self._writer, self._old, self._source, self._spec = writer, writer.record, source, spec
        self._keys = spec.row_keys(source.shape_keys)  # of the files that can be seen
        self._before = writer.files([*self._keys, *source.gone])
        self._old_keys = {path: file.key for path, file in self._before.items() if file.cause is None}
        self._found = Comparison()
        self._failures: dict[str, Failure] = {}
        self._kept: dict[str, str] = {}  # path -> why its old shapes stay
        self._may_keep = not drop_missing
        if old := self._old:
            self._found = compare(old, self._old_keys, source, spec, self._keys)
            if self._may_keep and old.files:
                require_same_folder(old, old.meshes_from(writer.folder), source, self._found)
        self._keep(self._found.unseen)

    def run(self, table: Table, started: float, threads: int) -> Changes:
        made, self._failures = make_shapes(self._writer, self._source, self._spec, self._keys)
        self._keep({path: failure.cause for path, failure in self._failures.items()})
        files = self._files()
        indexed = {path for path, file in files.items() if file.cause is None}
        count = (self._old.files if self._old else 0) - len(self._old_keys) + len(indexed)
        if not count:
            raise HertError(f"no mesh could be indexed:\n{first_causes(self._left_out({}))}")
        with self._writer.database.transaction(durable=True):
            notes = self._publish(files, count, table, started, threads)
        renamed = {new: old for new, old in self._found.renamed.items() if new in indexed}
        return Changes(
            parts=count,
            added=len(indexed - self._old_keys.keys() - renamed.keys()),
            changed=len(self._found.changed - self._failures.keys()),
            renamed=len(renamed),
            removed=sorted(self._old_keys.keys() - indexed - set(renamed.values())),
            made=made,
            kept=self._kept,
            rejected=self._left_out(broken_files(self._writer.database)),
            notes=self._source.notes + notes,
        )

    def _old_path(self, path: str) -> str:
        return self._found.renamed.get(path, path)

    def _keep(self, causes: Mapping[str, str]) -> None:
        if not self._old or not self._may_keep:
            return
        self._kept |= {
            path: cause for path, cause in causes.items() if self._old_path(path) in self._old_keys
        }
        if self._kept and not self._spec.comparable(self._old.spec):
            raise HertError(
                f"other settings or another model need every part's file, and {len(self._kept):,} cannot be "
                f"used now:\n{first_causes(self._kept)}\nThe index is unchanged. Bring them back, or add "
                "--drop-missing to drop these parts."
            )

    def _files(self) -> dict[str, File]:
        """What the index will have of the files that the source names."""
        files = {}
        for path in sorted(self._keys.keys() | self._kept.keys()):
            if path in self._kept:
                files[path] = File(self._old_keys[self._old_path(path)], self._class_of(path))
            elif not (failure := self._failures.get(path)):
                files[path] = File(self._keys[path], self._class_of(path))
            elif is_lasting(failure):
                files[path] = File(self._keys[path], cause=failure.cause)
        return files

    def _class_of(self, path: str) -> str:
        labels = self._source.labels
        if labels and path in labels:
            return labels[path]
        stays = path in self._old_keys and (labels is None or path not in self._keys)
        return self._before[path].coarse if stays else posixpath.dirname(path)

    def _relabelled(self) -> dict[str, File]:
        """Those of the other files whose class has changed."""
        if (labels := self._source.labels) is None:
            return {}
        return {
            path: File(file.key, coarse)
            for path, file in self._writer.files().items()
            if path not in self._before and file.cause is None
            if (coarse := labels.get(path, posixpath.dirname(path))) != file.coarse
        }

    def _publish(
        self, files: Mapping[str, File], count: int, table: Table, started: float, threads: int
    ) -> list[str]:
        writer, source, old = self._writer, self._source, self._old
        named = sorted(files.keys() | self._before.keys())
        altered = {path: files.get(path) for path in named if files.get(path) != self._before.get(path)}
        altered |= self._relabelled()
        writer.put_files(altered)
        older = tuple(spec for spec in old.specs if spec != self._spec) if old and self._kept else ()
        meshes = relative(source.meshes, writer.folder) if source.meshes else None
        record = replace(old or Record(self._spec, meshes), meshes=meshes, older_specs=older, files=count)
        if record.spec != self._spec:
            record = replace(record, spec=self._spec, layout=None)
        if altered or record != old or not record.layout:
            record = with_rows(writer, record, sorted(altered), threads)
            record = replace(record, scanned=started, generation=new_generation())
        notes, has_other_cells = self._join_table(table, [path for path, file in altered.items() if file])
        if has_other_cells:
            record = replace(record, generation=new_generation())
        if (record := replace(record, labels=source.labels_stamp)) != old:
            write_record(writer.database, record)
        settled = {path: source.stamps.get(path) for path in files if path not in self._kept}
        stamps = dict.fromkeys([*self._keys, *self._kept, *source.unseen]) | settled
        remember(writer.database, stamps, source.folders)
        writer.drop_loose_shapes()
        writer.keep_failures(self._keys[path] for path in self._failures)
        return notes

    def _join_table(self, table: Table, added: list[str]) -> tuple[list[str], bool]:
        """Notes, and whether anything was written."""
        writer = self._writer
        with writer.database.connected() as connection:
            before, meshes = connection.total_changes, self._source.meshes or writer.folder
            notes = update_table(connection, writer.folder, meshes, table, writer.indexed, added)
            return notes, table is False or connection.total_changes != before

    def _left_out(self, broken: Mapping[str, str]) -> dict[str, str]:
        causes = {**self._source.unseen, **broken}
        causes |= {path: failure.cause for path, failure in self._failures.items()}
        return {path: cause for path, cause in sorted(causes.items()) if path not in self._kept}
