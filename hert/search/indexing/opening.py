"""Opening an index in order to change it: alone, in today's format, and without damage."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from shutil import rmtree

from hert.errors import HertError
from hert.search.store.database import DATABASE, SMALL, VERSION_1_FILE, DamagedIndex
from hert.search.store.reader import Store
from hert.search.store.record import write_record
from hert.search.store.writer import Writer
from hert.storage.locks import try_lock

WORK = ".hert-work"


@contextmanager
def writing(out: Path, repair: bool, notes: list[str]) -> Iterator[Writer]:
    """One holder at a time. The system frees the lock however that ends."""
    work = out / WORK
    if out.exists() and not (out.is_dir() and _is_free_or_ours(out)):
        raise HertError(f"{out} exists and is not an index: give --out a new or empty folder")
    work.mkdir(parents=True, exist_ok=True)
    with (work / "lock").open("a", encoding="utf-8") as lock:
        if not try_lock(lock):
            raise HertError(f"another `hert index` is updating {out}: wait for it to end")
        try:
            _migrate(out)
            with closing(Writer(out)) as writer:
                notes += _mend(writer, repair)
        except DamagedIndex:
            notes.append("The index was damaged, so it was made anew, without the settings that it had.")
            for file in [*out.glob(f"{DATABASE}*"), out / VERSION_1_FILE]:
                file.unlink(missing_ok=True)
        with closing(Writer(out)) as writer:
            yield writer


def _is_free_or_ours(out: Path) -> bool:
    return any((out / name).exists() for name in (DATABASE, VERSION_1_FILE, WORK)) or not any(out.iterdir())


def _migrate(out: Path) -> None:
    """The old file goes only once the database holds all of it."""
    if not (file := out / VERSION_1_FILE).exists():
        return
    from hert.search.store.version_1 import convert

    with closing(Writer(out)) as writer:
        is_converted = writer.record is not None
    if not is_converted:
        convert(file, out)
    file.unlink()
    (out / WORK / "hashes.json").unlink(missing_ok=True)
    rmtree(out / WORK / "unfinished", ignore_errors=True)


def _mend(writer: Writer, repair: bool) -> list[str]:
    """Forget what is damaged, so that the update makes it again. A small index is always read whole."""
    database, record = writer.database, writer.record
    thorough = repair or database.path.stat().st_size < SMALL
    if thorough and database.value("PRAGMA quick_check") != "ok":
        raise DamagedIndex(database.path)
    damaged = writer.shapes.damaged() if thorough else set()
    try:
        is_whole = not (record and record.layout) or bool(Store(writer.folder, database, record, repair).fit)
    except DamagedIndex:
        is_whole = False
    with database.transaction():
        if repair:
            database.rows("DELETE FROM failures")
        if is_whole and not damaged:
            return []
        lost = [path for path, file in writer.files().items() if file.key in damaged]
        writer.put_files(dict.fromkeys(lost))
        database.many("DELETE FROM shapes WHERE key = ?", zip(damaged))
        if record:
            write_record(database, replace(record, layout=None, files=record.files - len(lost)))
    return [f"The index was damaged. It was fitted again, and {len(lost):,} of its files were indexed anew."]
