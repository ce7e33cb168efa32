"""Long-lived worker processes, so that a mesh that crashes or hangs costs that mesh alone."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePath
from queue import LifoQueue
from typing import Self, TypeVar

from loky import BrokenProcessPool, ProcessPoolExecutor

from hert.parallel import ONE_THREAD, ordered_map
from hert.preprocessing.mesh import MeshError

T = TypeVar("T")
R = TypeVar("R")

TIMEOUT = 300.0
# glibc would hand each large array back to the system, and page faults then take half of the time of
# reading a large mesh. With these, a worker keeps up to a gigabyte of freed memory for the next array.
KEEP_FREED_MEMORY = {
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
    "LOKY_MAX_MEMORY_LEAK_SIZE": str(2**31),  # loky would take it for a leak, and start the worker anew
}


@dataclass(frozen=True)
class Failure:
    """Stands in for the result of an item that could not be processed."""

    cause: str
    of_machine: bool = False  # the item may be sound, so it is tried again in the next run


class Workers:
    """Single-threaded processes that start when first needed. Any thread may call them."""

    def __init__(self, workers: int = 1, timeout: float = TIMEOUT) -> None:
        self._timeout = timeout
        self._all = [_Worker() for _ in range(workers)]
        self._idle: LifoQueue[_Worker] = LifoQueue()  # last in, first out: the warm one is used again
        for worker in self._all:
            self._idle.put(worker)

    def call(self, function: Callable[[T], R], item: T) -> R | Failure:
        worker = self._idle.get()
        try:
            # A second try, as the first may have died of something else, such as the machine's memory.
            for _ in range(2):
                try:
                    return worker.run(function, item, self._timeout)
                except BrokenProcessPool:
                    worker.stop()
            return Failure("crashed the worker process twice")
        except TimeoutError:
            worker.stop()
            return Failure(f"not finished after {self._timeout:g} s")
        finally:
            self._idle.put(worker)

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R | Failure]:
        return ordered_map(lambda item: self.call(function, item), items, len(self._all))

    def close(self) -> None:
        for worker in self._all:
            worker.closed = True
            worker.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def isolated_map(
    function: Callable[[T], R], items: Iterable[T], workers: int = 1, timeout: float = TIMEOUT
) -> Iterator[R | Failure]:
    """`function` of each item, in order."""
    with Workers(workers, timeout) as pool:
        yield from pool.map(function, items)


class _Worker:
    """A pool of one, since a pool loses all its tasks when any of its processes dies."""

    def __init__(self) -> None:
        self.closed = False
        self._process: ProcessPoolExecutor | None = None

    def run(self, function: Callable[[T], R], item: T, timeout: float) -> R | Failure:
        if self.closed:
            raise RuntimeError("the workers have been closed")
        if self._process is None:
            self._process = ProcessPoolExecutor(
                1, env=ONE_THREAD | KEEP_FREED_MEMORY, initializer=_start, initargs=(os.getpid(),)
            )
        return self._process.submit(_attempt, function, item).result(timeout)

    def stop(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            process.shutdown(kill_workers=True)


def _attempt(function: Callable[[T], R], item: T) -> R | Failure:
    try:
        return function(item)
    except MeshError as error:
        return Failure(str(error))
    except (ImportError, OSError):
        raise  # a fault of the machine, which must not be blamed on the mesh
    except Exception as error:
        return Failure(f"{type(error).__name__}: {error}")


def _start(parent: int) -> None:
    # A parent that has imported bpy hands down Blender's script folders, where a namesake would hide it.
    sys.path[:] = [folder for folder in sys.path if not PurePath(folder).match("bpy/*/scripts/modules")]
    _end_with_parent(parent)


def _end_with_parent(parent: int) -> None:
    """A parent that is killed cannot stop its workers, so they watch for it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
