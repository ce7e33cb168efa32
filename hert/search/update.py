"""Making an index, or bringing it up to date with its source."""

import os
import posixpath
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from hert.backbones.hub import hash_weights
from hert.backbones.table import describe
from hert.errors import HertError, first_causes
from hert.running.validation import merge, validate
from hert.running.workers import MACHINE_FAULTS_IN_A_ROW, Failure
from hert.search.comparison import Comparison, compare, require_same_folder
from hert.search.settings import IndexSettings
from hert.search.shapes import Arrays
from hert.search.sources import Known, Source, from_built_set, from_folder, servable, settings_of, shaping_of
from hert.search.spec import EmbeddingSpec, Network
from hert.search.store import INDEX_FILE, DamagedIndex, Record, Store, write_store
from hert.storage.atomic import PARTIAL_SUFFIX
from hert.storage.built import BuiltSet
from hert.storage.digests import Digests, digest_of
from hert.storage.locks import try_lock
from hert.storage.shards import update_shard

WORK = ".hert-work"  # the lock, remembered hashes and unfinished rows; an index opens without it


@dataclass(frozen=True)
class Changes:
    parts: int
    added: int = 0
    changed: int = 0
    renamed: int = 0
    removed: list[str] = field(default_factory=list)
    made: int = 0  # rows that this update had to compute
    kept: dict[str, str] = field(default_factory=dict)  # parts whose files cannot be used now -> cause
    rejected: dict[str, str] = field(default_factory=dict)  # what is not in the index -> cause
    notes: list[str] = field(default_factory=list)


def chosen(up: str | None, unit: str | None, model: str | None, others: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that have options of their own, joined with the others."""
    named = {"up": up, "unit": unit, "foundation": model and {"model": str(model)}}
    return merge(others, {key: value for key, value in named.items() if value})


def update_index(
    folder: Path, out: Path, settings: Mapping[str, Any], threads: int, drop_missing: bool = False
) -> Changes:
    """`settings` are laid over those that the index has already."""
    if not folder.is_dir():
        raise HertError(f"{folder} is not a folder")
    with _claim(out) as work:
        old, notes = _previous(out)
        with closing(old) if old else nullcontext():
            built = BuiltSet(Path(os.path.abspath(folder)))  # noqa: PTH100 (data/<set> may be a link)
            spec = _spec(old.record.spec if old else None, built, settings)
            if built.exists():
                source = from_built_set(built, spec, threads)
            else:
                source = from_folder(built.folder, spec, Digests(work / "hashes.json"), threads)
            changes = _Update(out, old, source, spec, drop_missing).run(threads)
    return replace(changes, notes=notes + source.notes)


class _Update:
    """A part whose file cannot be seen or read now keeps its old row, unless `drop_missing` is set."""

    def __init__(
        self, out: Path, old: Store | None, source: Source, spec: EmbeddingSpec, drop_missing: bool
    ) -> None:
        self._out, self._old, self._source, self._spec = out, old, source, spec
        self._rows = out / WORK / "unfinished" / "rows.h5"
        self._keys = spec.row_keys(source.shape_keys)  # of the files that can be seen
        self._old_keys = dict(zip(old.paths, old.keys, strict=True)) if old else {}
        self._found = compare(old, source, spec, self._keys) if old else Comparison()
        self._failures: dict[str, Failure] = {}
        self._kept: dict[str, str] = {}  # path -> why its old row stays
        self._may_keep = not drop_missing
        if old and self._may_keep:
            require_same_folder(old, source, self._found)
        self._keep(self._found.unseen)

    def run(self, threads: int) -> Changes:
        made, old = 0, self._old
        if not old or self._record() != old.record:
            made = self._make_rows()
            self._keep({path: failure.cause for path, failure in self._failures.items()})
            if not self._final_keys():
                raise HertError(f"no mesh could be indexed:\n{first_causes(self._left_out())}")
            if not old or self._record() != old.record:
                self._publish(threads)
        shutil.rmtree(self._rows.parent, ignore_errors=True)
        return self._changes(made)

    def _old_path(self, path: str) -> str:
        return self._found.renamed.get(path, path)

    def _keep(self, causes: Mapping[str, str]) -> None:
        if not self._old or not self._may_keep:
            return
        self._kept |= {
            path: cause for path, cause in causes.items() if self._old_path(path) in self._old_keys
        }
        if self._kept and not self._spec.comparable(self._old.record.spec):
            raise HertError(
                f"other settings or another model need every part's file, and {len(self._kept):,} cannot be "
                f"used now:\n{first_causes(self._kept)}\nThe index is unchanged. Bring them back, or add "
                "--drop-missing to drop these parts."
            )

    def _make_rows(self) -> int:
        """Give the shard a row for each file that can be seen and read."""
        failed: dict[str, Failure] = {}  # by key, since copies of a file are tried once

        def make(paths: list[str]) -> Iterator[Arrays | str]:
            faults = 0
            for path, row in zip(paths, self._source.make(paths, self._known_features()), strict=True):
                if isinstance(row, Failure):
                    failed[self._keys[path]] = row
                faults = faults + 1 if isinstance(row, Failure) and row.of_machine else 0
                if faults == MACHINE_FAULTS_IN_A_ROW:
                    raise HertError(
                        f"{path}: {failed[self._keys[path]].cause}\nThe meshes before it failed too. The "
                        "index is unchanged and finished work is kept: mend the cause and run this again."
                    )
                yield row.cause if isinstance(row, Failure) else row

        made = self._fill(self._keys, make)
        self._failures = {path: failed[key] for path, key in self._keys.items() if key in failed}
        return made

    def _fill(self, keys: Mapping[str, str], make: Callable[[list[str]], Iterator[Arrays | str]]) -> int:
        donors = [self._old.path] if self._old and not self._old.of_first_release else []
        return update_shard(self._rows, keys, make, self._rows.with_name("journal"), "indexing", donors)

    def _known_features(self) -> Known:
        """When one backbone changes, the others' features are taken from the old rows."""
        if not (old := self._old):
            return lambda _: {}
        alike = [name for name in self._spec.networks if self._spec.embeds_like(old.record.spec, name)]
        keys = old.record.spec.row_keys(self._source.shape_keys) if alike else {}
        paths = dict(zip(old.keys, old.paths, strict=True))

        def known(path: str) -> Arrays:
            row = old.row(paths[keys[path]]) if keys.get(path) in paths else {}
            return {name: row[name] for name in alike if name in row}

        return known

    def _publish(self, threads: int) -> None:
        if old := self._old:
            if self._kept:
                self._fill(self._final_keys(), lambda paths: (old.row(self._old_path(p)) for p in paths))
            old.close()  # Windows cannot replace an open file
        write_store(self._out, self._record(), self._rows, self._classes(), self._broken(), threads)

    def _final_keys(self) -> dict[str, str]:
        keys = {path: key for path, key in self._keys.items() if path not in self._failures}
        return dict(
            sorted((keys | {path: self._old_keys[self._old_path(path)] for path in self._kept}).items())
        )

    def _classes(self) -> list[str]:
        labels = self._source.labels
        before = dict(zip(self._old.paths, self._old.coarse, strict=True)) if self._old else {}
        if labels is None:
            labels = before
        labels = {path: before[path] for path in self._kept if path not in self._keys} | labels
        return [labels.get(path, posixpath.dirname(path)) for path in self._final_keys()]

    def _left_out(self) -> dict[str, str]:
        failures = {path: failure.cause for path, failure in self._failures.items()}
        causes = self._source.unseen | self._source.rejected | failures
        return {path: cause for path, cause in sorted(causes.items()) if path not in self._kept}

    def _broken(self) -> dict[str, str]:
        """The rejections that the index remembers: those for which the file itself is to blame."""
        failures = self._failures.items()
        return {path: each.cause for path, each in failures if not each.of_machine and path not in self._kept}

    def _record(self) -> Record:
        folder = self._source.meshes
        meshes = _relative(folder.resolve(), self._out.resolve()) if folder else None
        contents = digest_of(self._final_keys(), self._classes(), self._broken())
        specs = self._old.record.specs if self._old and self._kept else ()
        return Record(self._spec, meshes, contents, tuple(spec for spec in specs if spec != self._spec))

    def _changes(self, made: int) -> Changes:
        found, now = self._found, self._final_keys().keys()
        renamed = {new: old for new, old in found.renamed.items() if new in now}
        return Changes(
            parts=len(now),
            added=len(now - self._old_keys.keys() - renamed.keys()),
            changed=len(found.changed - self._failures.keys()),
            renamed=len(renamed),
            removed=sorted(self._old_keys.keys() - now - set(renamed.values())),
            made=made,
            kept=self._kept,
            rejected=self._left_out(),
        )


def _relative(folder: Path, start: Path) -> str:
    """On Windows no relative path leads to another drive."""
    return Path(os.path.relpath(folder, start) if folder.drive == start.drive else folder).as_posix()


@contextmanager
def _claim(out: Path) -> Iterator[Path]:
    """The index's work folder, for one update at a time. The system frees the lock however that ends."""
    work = out / WORK
    if out.exists() and not (out.is_dir() and _is_free_or_ours(out)):
        raise HertError(f"{out} exists and is not an index: give --out a new or empty folder")
    work.mkdir(parents=True, exist_ok=True)
    with (work / "lock").open("a", encoding="utf-8") as lock:
        if not try_lock(lock):
            raise HertError(f"another `hert index` is updating {out}: wait for it to end")
        for partial in out.glob(f".{INDEX_FILE}.*{PARTIAL_SUFFIX}"):
            partial.unlink()
        yield work


def _is_free_or_ours(out: Path) -> bool:
    return (out / INDEX_FILE).exists() or (out / WORK).exists() or not any(out.iterdir())


def _previous(out: Path) -> tuple[Store | None, list[str]]:
    if not (out / INDEX_FILE).exists():
        return None, []
    try:
        return Store(out), []
    except DamagedIndex:
        return None, ["The index was damaged, so it was made anew, without the settings that it had."]


def _spec(old: EmbeddingSpec | None, built: BuiltSet, given: Mapping[str, Any]) -> EmbeddingSpec:
    own = settings_of(built) if built.exists() else {}
    asked = merge(own, given)
    start = old.settings if old else IndexSettings(backbones=servable(built, IndexSettings.backbones))
    settings = validate(IndexSettings, merge(asdict(start), asked))
    if lacking := set(settings.backbones) - set(servable(built, settings.backbones)):
        raise HertError(f"{built.folder} was built before there was {', '.join(lacking)}: build it again")
    if own and (settings.up, asdict(settings.preprocess)) != (own["up"], own["preprocess"]):
        raise HertError(f"{built.folder} has its own up axis and views: for others, index its raw meshes")
    networks = {}
    for name in sorted(settings.backbones):
        if old and name in old.networks and "model" not in asked.get(name, {}):
            weights = old.networks[name].weights  # so that a model never changes unasked
        else:
            model = settings.model_of(name)
            if model and (folder := Path(model).expanduser()).is_dir():
                section = replace(getattr(settings, name), model=str(folder.absolute()))
                settings = replace(settings, **{name: section})
            weights = hash_weights(model)
        networks[name] = Network(describe(name).version, weights)
    if own:
        return EmbeddingSpec(settings, networks, shaping_of(built)["code_version"], isolation_version=0)
    return EmbeddingSpec(settings, networks)
