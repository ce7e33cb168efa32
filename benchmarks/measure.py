"""What every benchmark shares: a row of the table, and the clock."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"  # real meshes, where they are at hand


@dataclass(frozen=True)
class Row:
    """One step on one input, beside its baseline in the same run. Times are in seconds."""

    step: str
    input: str
    ours: float
    baseline: float | None = None
    note: str = ""


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The best of several wall-clock times."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)
