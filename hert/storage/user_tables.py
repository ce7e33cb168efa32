"""Reading a table as people save it: any usual delimiter, a title, blank rows, any case."""

import csv
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from hert.errors import HertError, some
from hert.storage.sheets import from_text

DELIMITERS = ",;\t|"
LONGEST_CELL = 1_000  # characters; NumPy pads every cell of a column to the longest
LARGEST_TABLE = 2**27  # bytes in the file, and also its rows times its longest cell
TOO_LONG = f"a cell is longer than the limit of {LONGEST_CELL:,} characters"


def name_key(name: str) -> str:
    """A name without the case, spaces and punctuation in which its spellings differ."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFC", name).casefold())


def folded(text: str) -> str:
    """Without the differences of case, spacing and Unicode form that a reader would not notice."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def read_text(file: Path) -> str:
    if (size := file.stat().st_size) > LARGEST_TABLE:
        raise HertError(f"{file} has {size:,} bytes, over the limit of {LARGEST_TABLE:,} for a table")
    try:
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise HertError(f"{file}, row {line}: not UTF-8 text; save the file as CSV UTF-8") from error


def read_rows(
    file: Path, required: Sequence[str], optional: Sequence[str] = (), verbatim: Sequence[str] = ()
) -> list[tuple[int, dict[str, str]]]:
    """Each row's number, as a spreadsheet counts, and its cells, `coarse` and `fine` among them.

    An absent optional column is blank. Text is in the Unicode form NFC, except in the columns `verbatim`.
    """
    rows: list[tuple[int, dict[str, str]]] = []
    longest = 0
    for number, cells in _read_rows(file, required, optional):
        longest = max(longest, *map(len, cells.values()))
        if longest > LONGEST_CELL:
            raise HertError(f"{file}, row {number}: {TOO_LONG}")
        if len(rows) * longest > LARGEST_TABLE:
            raise HertError(
                f"{file}, row {number}: its rows times its longest cell, of {longest} characters, "
                f"are over the limit of {LARGEST_TABLE:,}"
            )
        row = {k: cell if k in verbatim else unicodedata.normalize("NFC", cell) for k, cell in cells.items()}
        row["coarse"] = "/".join(level.strip() for level in row["coarse"].split("/"))
        rows.append((number, row))
    for column in ("coarse", "fine"):
        spelling = _one_spelling(file, Counter(row[column] for _, row in rows))
        for _, row in rows:
            row[column] = spelling[row[column]]
    return rows


def _one_spelling(file: Path, uses: Counter[str]) -> dict[str, str]:
    """`Bolt` and `bolt.` beside `bolt` are slips, and as classes of their own they would leak across a split.

    Each is read as the commonest spelling, and the user is told.
    """
    keys = {label: folded(label).rstrip(".") or label for label in uses}
    chosen = {
        keys[label]: label for label in sorted(uses, key=lambda name: (uses[name], name == keys[name], name))
    }
    spelling = {label: chosen[key] for label, key in keys.items()}
    if slips := [f"{label} as {read}" for label, read in spelling.items() if label != read]:
        print(f"{file} spells a class in several ways; reading {some(slips)}", file=sys.stderr)
    return spelling


def _read_rows(
    file: Path, required: Sequence[str], optional: Sequence[str]
) -> Iterator[tuple[int, dict[str, str]]]:
    sheet = Sheet(file, [required])
    places = {name: sheet.place(name) for name in (*required, *optional)}
    for number, cells in sheet:
        row = {name: "" if place is None else cells[place] for name, place in places.items()}
        if blank := [name for name in required if not row[name]]:
            raise HertError(f"{file}, row {number}: {blank[0]} is blank")
        yield number, row


class Sheet:
    """The rows under the first line that names all the columns of one of `choices`."""

    def __init__(self, file: Path, choices: Sequence[Sequence[str]]) -> None:
        self._file, self._lines = file, [line.rstrip(" ") + "\n" for line in read_text(file).split("\n")]
        self._start, self.delimiter = _find_header(file, self._lines, choices)
        self._number, self.names = next(self._records())
        self.keys = [name_key(name) for name in self.names]

    def place(self, key: str) -> int | None:
        if self.keys.count(key) > 1:
            raise HertError(f"{self._file}, row {self._number}: two columns are called {key}")
        return self.keys.index(key) if key in self.keys else None

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        """Each row's number, as a spreadsheet counts, and a cell for each of `names`."""
        width = len(self.names)
        for number, cells in self._records():
            is_header = name_key(cells[0]) == self.keys[0] and [*map(name_key, cells)] == self.keys
            if is_header or "".join(cells) in ("", "```"):  # the end of a block pasted from Markdown
                continue
            if any(cells[width:]):
                raise HertError(
                    f"{self._file}, row {number}: more cells than the header has; "
                    f"put a cell that holds {self.delimiter!r} in double quotes"
                )
            yield number, [*map(from_text, cells[:width])] + [""] * (width - len(cells))

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        lines, number = self._lines[self._start :], self._start
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        try:
            for number, cells in enumerate(reader, self._start + 1):
                yield number, [cell.replace("\0", "").strip() for cell in cells] or [""]
        except csv.Error as error:
            where = f"{self._file}, row {number + 1}"
            if len(lines[reader.line_num - 1]) > csv.field_size_limit():
                raise HertError(f"{where}: {TOO_LONG}") from error
            raise HertError(f"{where}: a quote is not closed, or is out of place ({error})") from error


def _find_header(file: Path, lines: list[str], choices: Sequence[Sequence[str]]) -> tuple[int, str]:
    for start, line in enumerate(lines):
        for delimiter in DELIMITERS:
            header = {name_key(cell) for cell in line.split(delimiter)}
            if any(header.issuperset(required) for required in choices):
                return start, delimiter
    wanted = " or ".join(map(" and ".join, choices))
    raise HertError(f"{file} has no header row with the column{'s' * (len(choices[0]) > 1)} {wanted}")
