"""Work that may take minutes. It runs in a worker, once for all who ask, and only while somebody does."""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from math import inf
from typing import Any

import anyio

from hert.running.cancelling import cancelled_by
from hert.running.workers import Workers
from hert.search.web.errors import busy, in_worker
from hert.search.web.memory import Memory

MOST_JOBS = 8
UNASKED_SECONDS = 10.0


class _Neglect(threading.Event):
    """Sets itself when nobody has asked for a while."""

    def __init__(self) -> None:
        super().__init__()
        self.asked = time.monotonic()

    def is_set(self) -> bool:
        if time.monotonic() - self.asked > UNASKED_SECONDS:
            self.set()
        return super().is_set()


class LongJobs:
    def __init__(self, results: Memory) -> None:
        self._results, self._worker, self._thread = results, Workers(1, inf), ThreadPoolExecutor(1)
        self._jobs: dict[Hashable, tuple[Future, _Neglect]] = {}

    def __contains__(self, key: Hashable) -> bool:
        return self._results.recall(key) is not None or (
            key in self._jobs and not self._jobs[key][1].is_set()
        )

    async def result(self, key: Hashable, work: Callable[[], Any]) -> Any:
        """`work` must pickle."""
        if (result := self._results.recall(key)) is not None:
            return result
        self._jobs = {other: job for other, job in self._jobs.items() if not job[1].is_set()}
        if key not in self._jobs:
            if sum(not future.done() for future, _ in self._jobs.values()) >= MOST_JOBS:
                raise busy("the server has too many long jobs")
            neglect = _Neglect()
            self._jobs[key] = self._thread.submit(self._run, key, work, neglect), neglect
        future, neglect = self._jobs[key]
        while not future.done():
            neglect.asked = time.monotonic()
            await anyio.sleep(0.02)
        self._jobs.pop(key, None)  # so that a job that failed is tried again
        return future.result()

    def close(self) -> None:
        self._worker.close()

    def _run(self, key: Hashable, work: Callable[[], Any], neglect: _Neglect) -> Any:
        with cancelled_by(neglect):
            self._results.keep(key, result := in_worker(self._worker, work))
        return result
