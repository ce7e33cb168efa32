"""Which parts of an index meet a search's limits."""

import unicodedata
from functools import cached_property

import numpy as np

from hert.errors import HertError
from hert.search.parts import Limits, Query
from hert.search.store.reader import Store

ROUNDING = 1e-4  # so that a side of 20 mm, posed and stored in float32, meets a limit of 20
CLASSES_SHOWN = 20


class Selector:
    def __init__(self, store: Store) -> None:
        self._store, self._numbers, self._sizes = store, store.columns["coarse"], store.columns["size"][:, 0]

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
        allowed = self._store.alive & (self._in_class(limits.coarse) if limits.coarse else True)
        bounds = [(limits.min_size, limits.max_size)]
        if query and limits.size_within is not None:
            size, margin = (query.size or (np.nan,))[0], limits.size_within / 100
            bounds.append((size * (1 - margin), size * (1 + margin)))
        for low, high in bounds:
            if low is not None:
                allowed &= self._sizes >= low * (1 - ROUNDING)
            if high is not None:
                allowed &= self._sizes <= high * (1 + ROUNDING)
        if query and query.row is not None:
            allowed[self._store.rows_of_file(query.row)] = False
        return allowed

    def _in_class(self, wanted: str) -> np.ndarray:
        prefix = _fold(wanted)
        inside = np.zeros(len(self._store.classes), bool)
        inside[[number for number, name in self._names.items() if _fold(name).startswith(prefix)]] = True
        if not inside.any():
            known = ", ".join(self.classes[:CLASSES_SHOWN]) or "none, as the files have no folders or labels"
            raise HertError(f"no part is of the class '{wanted}'; classes: {known}")
        return inside[self._numbers]


def _fold(name: str) -> str:
    """One spelling for a class name, in whatever case and with whichever slash it was typed."""
    return unicodedata.normalize("NFC", name).casefold().replace("\\", "/").strip(" /") + "/"
