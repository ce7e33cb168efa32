"""What the server remembers between requests."""

import pickle
import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any, TypeVar

from cachetools import TTLCache

R = TypeVar("R")

MOST_BYTES = 256_000_000
SECONDS = 3600.0


class Memory:
    """Forgets what has not been used for SECONDS, and the least recently used when it is full."""

    def __init__(self) -> None:
        self._sized: TTLCache = TTLCache(MOST_BYTES, SECONDS, getsizeof=lambda entry: entry[1])
        self._lock = threading.Lock()

    def keep(self, key: Hashable, value: object) -> None:
        size = len(pickle.dumps(value))
        with self._lock, suppress(ValueError):  # larger than the whole memory
            self._sized[key] = value, size

    def recall(self, key: Hashable) -> Any:
        """None if it is forgotten."""
        with self._lock:
            if (entry := self._sized.get(key)) is None:
                return None
            self._sized[key] = entry  # its time starts again
            return entry[0]

    def recall_or_make(self, key: Hashable, make: Callable[[], R]) -> R:
        if (value := self.recall(key)) is None:
            self.keep(key, value := make())
        return value

    def tidy(self) -> None:
        with self._lock:
            self._sized.expire()
