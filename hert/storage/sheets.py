"""CSV files in which text stays text when a spreadsheet opens them."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from hert.storage.atomic import atomic

# The start of a cell that a spreadsheet would run as a formula. A leading apostrophe makes it text. A name
# that starts with apostrophes of its own gets one more, so that reading can always remove exactly one.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def from_text(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def write_sheet(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with atomic(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        plain = csv.writer(file, lineterminator="\n")
        quoted = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
        for row in (header, *rows):
            # Python 3.11 would leave a carriage return unquoted, and so end the row there.
            writer = quoted if any("\r" in str(cell) for cell in row) else plain
            writer.writerow([as_text(cell) for cell in row])


def read_sheet(path: Path) -> list[dict[str, str]]:
    """The rows of a file that `write_sheet` wrote, by column name."""
    with path.open(encoding="utf-8", newline="") as file:
        return [{name: from_text(cell) for name, cell in row.items()} for row in csv.DictReader(file)]
