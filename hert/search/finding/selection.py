"""Which parts of an index meet a search's limits."""

import logging
import unicodedata
from functools import cached_property

import numpy as np

from hert.errors import HertError
from hert.search.parts import MEASURES, SIDES, Limits, Query
from hert.search.store.reader import Store
from hert.search.user_table.conditions import Conditions

ROUNDING = 1e-4  # so that a side of 20 mm, posed and stored in float32, meets a limit of 20
CLASSES_SHOWN = 20
_NOT_MEASURED = "came from a built data set, or from an earlier release (`hert index` measures those anew)"
_WHY_UNKNOWN = dict.fromkeys(SIDES, "came without a mesh") | {
    "area": _NOT_MEASURED,
    "volume": f"are open surfaces, or {_NOT_MEASURED}",
}


class Selector:
    def __init__(self, store: Store) -> None:
        self._store, self._numbers = store, store.columns["coarse"]
        self._measures = dict(zip(SIDES, store.columns["size"].T, strict=True))
        self._measures |= {name: store.columns[name] for name in ("volume", "area")}
        self._unknown: dict[str, str] = {}

    @cached_property
    def _names(self) -> dict[int, str]:
        """The classes that have a part, by number."""
        present = np.flatnonzero(np.bincount(self._numbers[self._store.alive]))
        return {number: self._store.classes[number] for number in present.tolist()}

    @cached_property
    def classes(self) -> list[str]:
        """Every class that can be asked for: `bolts/hex` gives `bolts` too."""
        levels = (name.split("/") for name in self._names.values() if name)
        return sorted({"/".join(names[: depth + 1]) for names in levels for depth in range(len(names))})

    def allowed(self, query: Query | None, limits: Limits) -> np.ndarray:
        """A mask of the rows. A query's own file is left out."""
        allowed = self._store.alive.copy()
        if limits.coarse:
            allowed &= self._in_class(limits.coarse)
        if limits.where:
            allowed &= self._conditions.lines(limits.where).take(self._lines)
        for measure, low, high in _ranges(query, limits):
            self._left_out(measure)
            if low is not None:
                allowed &= self._measures[measure] >= low * (1 - ROUNDING)
            if high is not None:
                allowed &= self._measures[measure] <= high * (1 + ROUNDING)
        if query and query.row is not None:
            allowed[self._store.rows_of_file(query.row)] = False
        return allowed

    def notes(self, query: Query | None, limits: Limits) -> list[str]:
        """Which parts these limits leave out only because they are not measured, and why."""
        measures = dict.fromkeys(measure for measure, _, _ in _ranges(query, limits))
        return [note for measure in measures if (note := self._left_out(measure))]

    def _left_out(self, measure: str) -> str:
        """The note for a limit on this measure, if it needs one. It is also logged, once."""
        if measure not in self._unknown:
            unknown, why = np.isnan(self._measures[measure]) & self._store.alive, _WHY_UNKNOWN[measure]
            if (count := np.count_nonzero(unknown)) == np.count_nonzero(self._store.alive):
                raise HertError(f"no part of this index has a known {measure}: they {why}")
            note = f"The limit on {measure} leaves out the parts that have none ({count:,}): they {why}."
            self._unknown[measure] = note if count else ""
            if count:
                logging.getLogger("hert").warning("%s", note)
        return self._unknown[measure]

    @cached_property
    def _conditions(self) -> Conditions:
        return Conditions(self._store.database.connected)

    @cached_property
    def _lines(self) -> np.ndarray:
        """Each row's line of the user's table. A body has its file's."""
        # A million numbers come from SQLite much sooner as one text than as rows.
        statement = "SELECT group_concat(row), group_concat(line) FROM user_parts JOIN parts USING (path)"
        (texts,) = self._store.database.rows(statement)
        rows, found = (np.fromstring(text or "", np.intp, sep=",") for text in texts)
        lines = np.zeros(len(self._numbers), np.intp)
        lines[rows] = found
        return lines

    @cached_property
    def _folded_names(self) -> np.ndarray:
        return np.array([_fold(name) for name in self._names.values()])

    def _in_class(self, wanted: str) -> np.ndarray:
        inside = np.zeros(len(self._store.classes), bool)
        inside[list(self._names)] = np.char.startswith(self._folded_names, _fold(wanted))
        if not inside.any():
            known = ", ".join(self.classes[:CLASSES_SHOWN]) or "none, as the files have no folders or labels"
            raise HertError(f"no part is of the class '{wanted}'; classes: {known}")
        return inside.take(self._numbers)


def _ranges(query: Query | None, limits: Limits) -> list[tuple[str, float | None, float | None]]:
    ranges = [(measure, *limits.range_of(measure)) for measure in MEASURES]
    if limits.size_within is not None:
        if not (query and query.size):
            raise HertError("size_within needs a query that has a size: use min_size and max_size")
        size, margin = query.size[0], limits.size_within / 100
        ranges.append(("size", size * (1 - margin), size * (1 + margin)))
    return [(measure, low, high) for measure, low, high in ranges if (low, high) != (None, None)]


def _fold(name: str) -> str:
    """One spelling for a class name, in whatever case and with whichever slash it was typed."""
    return unicodedata.normalize("NFC", name).casefold().replace("\\", "/").strip(" /") + "/"
