"""The catalog file: a row for each object, with its labels and role."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from hert.storage.sheets import read_sheet, write_sheet

SPLITS = ("train", "query", "target")


class Entry(NamedTuple):
    path: str  # relative to the data set's folder; the object's id
    coarse: str  # the shared levels joined by "/", the broadest first
    fine: str  # identifies the class by itself
    split: str  # one of SPLITS; "" until the split is drawn


def write_entries(path: Path, entries: Iterable[Entry]) -> None:
    write_sheet(path, Entry._fields, entries)


def read_entries(path: Path) -> list[Entry]:
    """Read a catalog that hert wrote. Users' own files go through `labels.read_labels_csv`."""
    return [Entry(**row) for row in read_sheet(path)]
