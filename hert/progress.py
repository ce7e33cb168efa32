"""Progress as plain lines, which stay readable in logs and when jobs share a terminal."""

import sys
import time
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import TypeVar

T = TypeVar("T")

SECONDS_BETWEEN_LINES = 10
SECONDS_BETWEEN_SAVES = 30  # unfinished work is saved this often, so a killed job loses no more


def progress(items: Iterable[T], label: str, total: int) -> Iterator[T]:
    """Yield the items. A loop that ends quickly prints nothing."""
    start = shown = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        now = time.monotonic()
        if now - shown >= SECONDS_BETWEEN_LINES:
            left = timedelta(seconds=round((now - start) / done * (total - done)))
            print(f"{label}: {done}/{total}, {left} left", file=sys.stderr, flush=True)
            shown = now
