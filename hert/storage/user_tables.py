"""Reading a table of labels as people save it: any usual delimiter, a title, blank rows, any case."""

import csv
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from hert.errors import HertError
from hert.storage.sheets import from_text

DELIMITERS = ",;\t|"


def name_key(name: str) -> str:
    """A name without the case, spaces and punctuation in which its spellings differ."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFC", name).casefold())


def folded(text: str) -> str:
    """Without the differences of case, spacing and Unicode form that a reader would not notice."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def read_text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise HertError(f"{file}, row {line}: not UTF-8 text; save the file as CSV UTF-8") from error


def read_rows(
    file: Path, required: Sequence[str], optional: Sequence[str] = ()
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's number, as a spreadsheet counts, and its cells, `coarse` and `fine` among them.

    An absent optional column is blank.
    """
    spellings: dict[tuple[str, str], tuple[int, str]] = {}
    for number, row in _read_rows(file, required, optional):
        row["coarse"] = "/".join(level.strip() for level in row["coarse"].split("/"))
        for column in ("coarse", "fine"):
            label = row[column]
            first, spelling = spellings.setdefault((column, folded(label).rstrip(".")), (number, label))
            if spelling != label:
                raise HertError(
                    f"{file}, row {number}: {label!r} is {spelling!r} in row {first}; spell a class one way"
                )
        yield number, row


def _read_rows(
    file: Path, required: Sequence[str], optional: Sequence[str]
) -> Iterator[tuple[int, dict[str, str]]]:
    lines = [line.rstrip(" ") + "\n" for line in read_text(file).split("\n")]
    start, delimiter, header = _find_header(file, lines, required)
    for name in (*required, *optional):
        if header.count(name) > 1:
            raise HertError(f"{file}, row {start}: two columns are called {name}")
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    number = start
    try:
        for number, padded in enumerate(reader, start + 1):
            cells = [unicodedata.normalize("NFC", cell.replace("\0", "").strip()) for cell in padded]
            if not any(cells) or [name_key(cell) for cell in cells] == header:
                continue
            if any(cells[len(header) :]):
                raise HertError(
                    f"{file}, row {number}: more cells than the header has; "
                    f"put a name that holds {delimiter!r} in double quotes"
                )
            named = dict(zip(header, cells, strict=False))
            row = {name: from_text(named.get(name, "")) for name in (*required, *optional)}
            if blank := [name for name in required if not row[name]]:
                raise HertError(f"{file}, row {number}: {blank[0]} is blank")
            yield number, row
    except csv.Error as error:
        raise HertError(
            f"{file}, row {number + 1}: a quote is not closed, or is out of place ({error})"
        ) from error


def _find_header(file: Path, lines: list[str], required: Sequence[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines, 1):
        for delimiter in DELIMITERS:
            header = [name_key(cell) for cell in line.split(delimiter)]
            if set(required) <= set(header):
                return number, delimiter, header
    raise HertError(f"{file} has no header row with the columns {' and '.join(required)}")
