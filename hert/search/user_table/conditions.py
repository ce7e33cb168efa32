"""Conditions on the columns of the user's table: `material=steel`, `cost<5`."""

import operator
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from functools import cache
from sqlite3 import Connection

import numpy as np

from hert.errors import HertError
from hert.search.user_table.quantities import quantity
from hert.search.user_table.table import Column, column_names, read_column, text_hash
from hert.storage.user_tables import folded, name_key

_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_CONDITION = re.compile(r"(.+?)([<>!=]=|[<>=])(.*)")
_BLANK = np.uint64(text_hash(""))


class Conditions:
    def __init__(self, connected: Callable[[], AbstractContextManager[Connection]]) -> None:
        @cache
        def column(name: str) -> Column:
            with connected() as database:
                return read_column(database, name)

        with connected() as database:
            self.columns, self._column = column_names(database), column

    def lines(self, where: Iterable[str]) -> np.ndarray:
        """A mask of the table's lines that meet all conditions. Of several `=` on one column, one will do."""
        masks: list[np.ndarray] = []
        equal: dict[str, list[np.ndarray]] = defaultdict(list)
        for condition in where:
            if not (found := _CONDITION.fullmatch(folded(condition))):
                raise HertError(f"{condition!r} is no condition: write it as material=steel or cost<5")
            name, sign, value = self._name(found[1]), found[2], found[3].strip()
            try:
                mask = _meets(self._column(name), sign, value)
            except HertError as error:
                raise HertError(f"{condition!r} cannot be tested on the column {name!r}: {error}") from error
            (equal[name] if sign in ("=", "==") else masks).append(mask)
        return np.all([*masks, *(np.any(choices, axis=0) for choices in equal.values())], axis=0)

    def _name(self, typed: str) -> str:
        """`cost` will do for `Cost (EUR)`, if it can mean no other column."""
        if not self.columns:
            raise HertError(
                "this index has no table to filter on: give it one with `hert index --table FILE`"
            )
        for key in (folded, name_key, lambda name: name_key(re.split(r"[(\[]", name)[0])):
            if len(names := [name for name in self.columns if key(name) == key(typed)]) == 1:
                return names[0]
        raise HertError(f"the table has no column {typed.strip()!r}; columns: {', '.join(self.columns)}")


def _meets(column: Column, sign: str, value: str) -> np.ndarray:
    if sign in _ORDER:
        return _ORDER[sign](column.numbers, _number(column, value))
    equal = column.texts == np.uint64(text_hash(value))
    if not column.fault and (typed := quantity(value)) and typed.unit in ("", column.unit):
        equal |= column.numbers == _number(column, value)  # 4.5 is also 4,50 €
    return ~equal & (column.texts != _BLANK) if sign == "!=" else equal


def _number(column: Column, value: str) -> float:
    if column.fault:
        raise HertError(column.fault)
    if not (typed := quantity(value)):
        raise HertError(f"{value!r} is not a number")
    if typed.unit not in ("", column.unit):
        raise HertError(f"its unit is {column.unit or 'not stated'}; give the number alone")
    if typed.is_ambiguous and "," in value:
        raise HertError(f"write {value} with a decimal point, or without the comma")
    return next(iter(typed.readings.values()))
