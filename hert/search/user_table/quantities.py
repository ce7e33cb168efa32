"""Numbers as people write them in a table: 4.5, 4,50 €, $1,200, (3.10), 12 kg."""

import re
from collections.abc import Iterable
from math import nan
from typing import NamedTuple

from hert.errors import HertError, some

MOST_DIGITS = 15  # a float holds no more, so a longer number is a name
_CURRENCY = r"(?:[a-z]{0,2}\$|[¢-¥₠-₿]|eur|usd|gbp|chf)"
_CELL = re.compile(
    rf"(?P<sign>[-+(]?) ?(?P<before>{_CURRENCY})? ?(?P<late_sign>[-(]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?)(?P<power>e[-+]\d+)?(?P<last_sign>-?) ?"
    r"(?P<after>[^\d\s().,:/-][^\d\s()]*[23]?)?\)?"
)
# By decimal mark. A leading zero, as in the part number 00123, makes a cell text.
_DIGITS = {
    mark: re.compile(rf"(0|[1-9]\d*|[1-9]\d{{0,2}}([{other}' ]\d{{2,3}})*[{other}' ]\d{{3}})?(\{mark}\d+)?")
    for mark, other in (".,", ",.")
}
_PLAIN = str.maketrans("\N{MINUS SIGN}\N{RIGHT SINGLE QUOTATION MARK}", "-'")


class Quantity(NamedTuple):
    readings: dict[str, float]  # by decimal mark: 1,234 has two
    unit: str

    @property
    def is_ambiguous(self) -> bool:
        return len(set(self.readings.values())) > 1


def quantity(text: str) -> Quantity | None:
    """Of `folded` text."""
    found = _CELL.fullmatch(text.translate(_PLAIN))
    if not found or sum(map(str.isdigit, found["digits"].partition(".")[0])) > MOST_DIGITS:
        return None
    sign = "-" if {"-", "("} & set(found.group("sign", "late_sign", "last_sign")) else ""
    readings = {
        mark: float(
            sign + re.sub(rf"[^\d{mark}]", "", found["digits"]).replace(",", ".") + (found["power"] or "")
        )
        for mark, form in _DIGITS.items()
        if form.fullmatch(found["digits"])
    }
    return Quantity(readings, found["before"] or found["after"] or "") if readings else None


def read_numbers(cells: Iterable[str], delimiter: str) -> tuple[dict[str, float], str]:
    """The number in each of a column's different `folded` cells, NaN for text, and the unit of them all.

    The column's other cells tell whether 1,234 is about one or about a thousand.
    """
    read = {cell: quantity(cell) for cell in cells}
    numbers = {cell: number for cell, number in read.items() if number}
    if not numbers:
        raise HertError("it holds no numbers")
    units = {number.unit for number in numbers.values()}
    if any(re.fullmatch(_CURRENCY, unit) for unit in units):
        units.discard("")  # people leave the sign off some prices
    if len(units) > 1:
        raise HertError(f"its numbers have different units ({some(units)}); give them all in one")
    marks = {next(iter(number.readings)) for number in numbers.values() if len(number.readings) == 1}
    if not marks and delimiter == ",":  # where commas part the cells, spreadsheets write decimal points
        marks = {"."}
    if len(marks) != 1 and (unclear := [cell for cell, number in numbers.items() if number.is_ambiguous]):
        raise HertError(
            f"{min(unclear)!r} may have a decimal mark or a thousands mark; "
            "save the column without thousands marks, and with two or four decimals"
        )
    mark = min(marks, default=".")
    values = {cell: n.readings.get(mark, min(n.readings.values())) for cell, n in numbers.items()}
    return dict.fromkeys(read, nan) | values, units.pop()
