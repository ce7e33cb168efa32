"""Which parts of an index meet a search's limits."""

import unicodedata
from collections.abc import Sequence

import numpy as np

from hert.errors import HertError
from hert.search.parts import Limits, Query

ROUNDING = 1e-4  # so that a side of 20 mm, posed and stored in float32, meets a limit of 20
SHARE_MARGIN = 0.005  # a part is this nearly the same share of two files that are copies of each other
CLASSES_SHOWN = 20


class Selector:
    def __init__(self, coarse: Sequence[str], sizes: np.ndarray) -> None:
        self._names = sorted(set(coarse))
        numbers = {name: number for number, name in enumerate(self._names)}
        self._numbers = np.array([numbers[name] for name in coarse])
        self._sizes = sizes

    @property
    def classes(self) -> list[str]:
        """Every class that can be asked for: `bolts/hex` gives `bolts` too."""
        levels = (name.split("/") for name in self._names if name)
        return sorted({"/".join(names[: depth + 1]) for names in levels for depth in range(len(names))})

    def allowed(self, query: Query, limits: Limits) -> np.ndarray:
        allowed = self._in_class(limits.coarse) if limits.coarse else np.ones(len(self._sizes), bool)
        bounds = [(limits.min_size, limits.max_size)]
        if limits.size_within is not None:
            size, margin = (query.size or (np.nan,))[0], limits.size_within / 100
            bounds.append((size * (1 - margin), size * (1 + margin)))
        for low, high in bounds:
            if low is not None:
                allowed &= self._sizes >= low * (1 - ROUNDING)
            if high is not None:
                allowed &= self._sizes <= high * (1 + ROUNDING)
        if query.row is not None:
            allowed[query.row] = False
        return allowed

    def _in_class(self, wanted: str) -> np.ndarray:
        prefix = _fold(wanted)
        inside = np.array([_fold(name).startswith(prefix) for name in self._names])
        if not inside.any():
            known = ", ".join(self.classes[:CLASSES_SHOWN]) or "none, as the files have no folders or labels"
            raise HertError(f"no part is of the class '{wanted}'; classes: {known}")
        return inside[self._numbers]


def _fold(name: str) -> str:
    """One spelling for a class name, in whatever case and with whichever slash it was typed."""
    return unicodedata.normalize("NFC", name).casefold().replace("\\", "/").strip(" /") + "/"
