"""Tables that give each fine class its coarse class: those of the presets, and a user's coarse.csv."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from hert.errors import HertError, some
from hert.storage.entries import Entry
from hert.storage.sheets import read_sheet
from hert.storage.user_tables import name_key, read_rows

COARSE_FILE = "coarse.csv"
TABLES = Path(__file__).parent / "tables"


class PresetClass(NamedTuple):
    fine: str
    coarse: str
    side: str  # "seen" or "unseen"
    coarse_source: str


def preset_classes(preset: str) -> dict[str, PresetClass]:
    """By the `name_key` of the fine class."""
    return {name_key(row["fine"]): PresetClass(**row) for row in read_sheet(TABLES / f"{preset}.csv")}


def relabel_by_table(entries: list[Entry], file: Path, other_classes: Iterable[str] = ()) -> list[Entry]:
    """Classes that the table leaves out keep their coarse class. It may also list `other_classes`."""
    known = {entry.fine for entry in entries} | set(other_classes)
    table: dict[str, str] = {}
    for number, row in read_rows(file, ("fine", "coarse")):
        matches = known & {row["fine"]} or {fine for fine in known if name_key(fine) == name_key(row["fine"])}
        if len(matches) != 1:
            raise HertError(f"{file}, row {number}: {row['fine']!r} is not one of {some(matches or known)}")
        if table.setdefault(matches.pop(), row["coarse"]) != row["coarse"]:
            raise HertError(f"{file}, row {number}: {row['fine']!r} has another coarse class further up")
    relabelled = [entry._replace(coarse=table.get(entry.fine, entry.coarse)) for entry in entries]
    if missing := {entry.fine for entry in relabelled if not entry.coarse}:
        raise HertError(f"{file} has no row for {some(missing)}")
    return relabelled
