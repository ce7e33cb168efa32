"""Bringing a shard up to date: rows are reused by key, and new ones survive an interruption."""

import secrets
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from hert.progress import SECONDS_BETWEEN_SAVES, progress
from hert.storage.hdf5 import create_hdf5, write_strings
from hert.storage.rows import Packed, Shard
from hert.storage.seal import intact

Row = Mapping[str, np.ndarray]
PackedRow = Mapping[str, Packed]


def update_shard(
    path: Path,
    keys: Mapping[str, str],
    make: Callable[[list[str]], Iterable[Row | str]],
    journal: Path,
    label: str,
    donors: Iterable[Path] = (),
) -> int:
    """Give the shard a row for each id of `keys`, and return how many were newly made.

    `make` is called only if rows are lacking. It yields, for each id, its arrays or the reason why
    there are none. Rows are taken where possible from the old shard, from `donors`, and from the
    folder `journal`, where an unfinished update left them. Rejections are never reused.
    """
    with ExitStack() as opened:
        places: dict[str, tuple[Shard, int]] = {}

        def take_from(source: Path) -> None:
            shard = Shard(source)
            opened.enter_context(shard.file)
            places.update({key: (shard, row) for row, key in enumerate(shard.keys)})

        for source in (*donors, path, *journal.glob("*.h5")):
            if source.exists() and intact(source):
                take_from(source)

        lacking = {key: id for id, key in keys.items() if key not in places}  # copies are made once
        causes: dict[str, str] = {}
        if lacking:
            made = progress(zip(lacking, make(list(lacking.values())), strict=True), label, len(lacking))
            for batch in _batches(made, causes):
                part = _new_part(journal)
                _write(part, {lacking[key]: key for key in batch}, batch.values(), {})
                take_from(part)

        rejected = {id: causes[key] for id, key in sorted(keys.items()) if key in causes}
        kept = {id: key for id, key in sorted(keys.items()) if id not in rejected}

        def rows() -> Iterator[PackedRow]:
            yield from (_packed_row(*places[key]) for key in kept.values())
            opened.close()  # Windows cannot replace the old shard while it is open

        _write(path, kept, rows(), rejected)
    shutil.rmtree(journal, ignore_errors=True)
    return len(lacking) - len(causes)


def copy_rows(sources: Iterable[Path], keys: Iterable[str], journal: Path) -> None:
    """Copy the rows with these keys into the folder `journal`, each from the first source that has it."""
    wanted = set(keys)
    for source in sources:
        if not wanted:
            return
        if source.exists() and intact(source):
            shard = Shard(source)
            with shard.file:
                if found := {key: row for row, key in enumerate(shard.keys) if key in wanted}:
                    ids = {shard.ids[row]: key for key, row in found.items()}
                    _write(_new_part(journal), ids, (_packed_row(shard, row) for row in found.values()), {})
                    wanted -= found.keys()


def stored_keys(path: Path) -> set[str]:
    """Empty if the shard is missing or damaged."""
    if not (path.exists() and intact(path)):
        return set()
    shard = Shard(path)
    with shard.file:
        return set(shard.keys)


def _new_part(journal: Path) -> Path:
    return journal / f"{secrets.token_hex(8)}.h5"


def _packed_row(shard: Shard, row: int) -> PackedRow:
    return {name: shard.packed(name, row) for name in shard.arrays}


def _batches(made: Iterable[tuple[str, Row | str]], causes: dict[str, str]) -> Iterator[dict[str, PackedRow]]:
    batch: dict[str, PackedRow] = {}
    saved = time.monotonic()
    try:
        for key, row in made:
            if isinstance(row, str):
                causes[key] = row
            else:
                batch[key] = {name: Packed.of(array) for name, array in row.items()}
            if batch and time.monotonic() - saved >= SECONDS_BETWEEN_SAVES:
                full, batch = batch, {}
                yield full
                saved = time.monotonic()
    finally:
        if batch:  # also when `made` ends in an error, so that the rows before it are kept
            yield batch


def _write(
    path: Path, keys: Mapping[str, str], rows: Iterable[PackedRow], rejected: Mapping[str, str]
) -> None:
    with create_hdf5(path, sealed=True) as file:
        write_strings(file, "id", keys)
        write_strings(file, "key", keys.values())
        write_strings(file, "rejected/id", rejected)
        write_strings(file, "rejected/cause", rejected.values())
        group = file.create_group("arrays")
        arrays = {}
        for index, row in enumerate(rows):
            for name, packed in sorted(row.items()):
                if name not in arrays:
                    shape, chunk = (len(keys), *packed.shape), (1, *packed.shape)
                    arrays[name] = group.create_dataset(
                        name, shape, packed.dtype, chunks=chunk, compression=1
                    )
                arrays[name].id.write_direct_chunk((index, *[0] * len(packed.shape)), packed.data)
