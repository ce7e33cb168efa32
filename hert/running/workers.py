"""Long-lived worker processes, so that a mesh that crashes or hangs costs that mesh alone."""

import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe
from pathlib import Path, PurePath
from pickle import loads
from queue import Empty, LifoQueue
from typing import Any, Self, TypeVar

import psutil
from loky.backend.process import LokyProcess
from loky.backend.reduction import dumps

from hert.errors import HertError, first_causes
from hert.parallel import ONE_THREAD, ordered_map
from hert.preprocessing.errors import MachineError, MeshError
from hert.running.cancelling import Cancelled, check_cancelled, is_cancelled

T = TypeVar("T")
R = TypeVar("R")

TIMEOUT = 300.0  # seconds of processor time, so that a busy machine rejects no more than an idle one
MACHINE_ERRORS = (MachineError, MemoryError, OSError, ImportError)
CRASH_SIGNALS = ("SIGSEGV", "SIGABRT", "SIGFPE", "SIGILL", "SIGTRAP")  # other signals come from outside
MACHINE_FAULTS_IN_A_ROW = 3  # after so many, the remaining meshes would fail too
SOUND_MESH = "OFF\n4 4 0\n0 0 0\n1 0 0\n0 2 0\n0 0 3\n3 0 2 1\n3 0 1 3\n3 0 3 2\n3 1 2 3\n"
# glibc would hand each large array back to the system, and page faults then take half of the time of
# reading a large mesh. With these, a worker keeps up to a gigabyte of freed memory for the next array.
KEEP_FREED_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**30)}
# Native libraries leak, so a worker that has grown by this much since its first item is replaced.
# It first has to work long enough to repay the seconds that starting a new one takes.
MOST_GROWTH = 2**27
LEAST_LIFE = 60.0
TICK = 0.1  # seconds between two looks at a call that is waiting
GRACE = 1.0  # seconds that a cancelled item may still take, since a new worker would cost about as much


@dataclass(frozen=True)
class Failure:
    """Stands in for the result of an item that could not be processed."""

    cause: str
    of_machine: bool = False  # the item may be sound, so it is tried again in the next run


class Workers:
    """Single-threaded processes that start when first needed. Any thread may call them."""

    def __init__(self, workers: int = 1, timeout: float = TIMEOUT) -> None:
        self._all = [_Worker(timeout) for _ in range(workers)]
        self._idle: LifoQueue[_Worker] = LifoQueue()  # last in, first out: the warm one is used again
        for worker in self._all:
            self._idle.put(worker)

    def call(self, function: Callable[[T], R], item: T) -> R | Failure:
        """Pass a mesh file as a `Path`: a crash is then blamed on it only if a sound mesh passes."""
        worker = self._take()
        try:
            with suppress(_Unexplained):  # tried again, since the cause may have passed
                return worker.run(function, item)
            try:
                return worker.run(function, item)
            except _Unexplained as fault:
                if fault.from_outside:
                    return _machine_failure(str(fault))
                if isinstance(item, Path) and not worker.passes_sound_mesh(function):
                    return _machine_failure(f"{fault}, and a sound mesh fails too")
                return Failure(str(fault))
        except _Closed:
            return Failure("hert was stopped before it had finished", of_machine=True)
        finally:
            self._idle.put(worker)

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R | Failure]:
        return ordered_map(lambda item: self.call(function, item), items, len(self._all))

    def close(self) -> None:
        """Calls that are running or waiting end at once, with a Failure."""
        for worker in self._all:
            worker.closed = True
            worker.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _take(self) -> "_Worker":
        while True:
            check_cancelled()
            with suppress(Empty):
                return self._idle.get(timeout=TICK)


def isolated_map(
    function: Callable[[T], R], items: Iterable[T], workers: int = 1, timeout: float = TIMEOUT
) -> Iterator[R | Failure]:
    """`function` of each item, in order."""
    with Workers(workers, timeout) as pool:
        yield from pool.map(function, items)


def while_machine_works(names: Iterable[str], results: Iterable[R | Failure]) -> Iterator[R | Failure]:
    """The results as they are, but a HertError once the machine has been at fault several times in a row."""
    faults: dict[str, str] = {}
    for name, result in zip(names, results, strict=True):
        faults = faults | {name: result.cause} if isinstance(result, Failure) and result.of_machine else {}
        if len(faults) == MACHINE_FAULTS_IN_A_ROW:
            raise _unprocessed(faults)
        yield result


def results_or_causes(names: Sequence[str], results: Iterable[R | Failure]) -> Iterator[R | str]:
    """Each result, or the cause of its failure. Faults of the machine end in an error, after the rest."""
    faults: dict[str, str] = {}
    for name, result in zip(names, while_machine_works(names, results), strict=True):
        if isinstance(result, Failure) and result.of_machine:
            faults[name] = result.cause
        yield result.cause if isinstance(result, Failure) else result
    if faults:
        raise _unprocessed(faults)


def _unprocessed(faults: dict[str, str]) -> HertError:
    return HertError(
        f"some meshes could not be processed here:\n{first_causes(faults)}\n"
        "They are not rejected, and finished meshes are kept. Mend the cause and run this again."
    )


class _Closed(Exception):
    pass


class _Unexplained(Exception):
    """A worker died or met an unforeseen error, for which the item or the machine may be to blame."""

    def __init__(self, cause: str, from_outside: bool = False) -> None:
        super().__init__(cause)
        self.from_outside = from_outside


class _Worker:
    """One process at a time: a new one replaces it when it dies, hangs or has grown."""

    def __init__(self, timeout: float) -> None:
        self.closed = False
        self._timeout = timeout
        self._process: _Process | None = None
        self._changing = threading.Lock()  # another thread may close the workers at any moment

    def run(self, function: Callable[[Any], R], item: object) -> R | Failure:
        process = self._started()
        try:
            result = process.ask(function, item, self._timeout)
        except (EOFError, OSError, psutil.NoSuchProcess):
            raise (_Closed() if self.closed else process.death()) from None
        finally:
            if not process.reusable:
                self.stop()
        check_cancelled()
        if isinstance(result, _Unexplained):
            raise result
        return result

    def passes_sound_mesh(self, function: Callable[[Any], object]) -> bool:
        path = Path(self._started().folder.name, "sound.off")
        path.write_text(SOUND_MESH, encoding="utf-8")
        try:
            result = self.run(function, path)
        except _Unexplained:
            return False
        return not (isinstance(result, Failure) and result.of_machine)

    def stop(self) -> None:
        with self._changing:
            if self._process is not None:
                self._process.end()
            self._process = None

    def _started(self) -> "_Process":
        with self._changing:
            if self.closed:
                raise _Closed
            self._process = self._process or _Process()
            return self._process


class _Process:
    """The parent's end of a worker process."""

    def __init__(self) -> None:
        # Blender leaves its temporary files behind when it is killed, so they go where we can remove them.
        self.folder = tempfile.TemporaryDirectory(prefix="hert-worker-", ignore_cleanup_errors=True)
        self.reusable = False
        self._first_size = 0
        self._pipe, far_end = Pipe()
        lifeline, self._lifeline = Pipe(duplex=False)
        temporary = dict.fromkeys(["TMPDIR", "TEMP", "TMP"], self.folder.name)
        # Unlike multiprocessing's, loky's processes neither run the host's script again nor fork its threads.
        self._child = LokyProcess(
            target=_serve,
            args=(far_end, lifeline, self.folder.name),
            env=ONE_THREAD | KEEP_FREED_MEMORY | temporary,
            daemon=True,
        )
        with far_end, lifeline:
            self._child.start()
        self._usage = psutil.Process(self._child.pid)

    def ask(self, function: Callable[[Any], R], item: object, timeout: float) -> R | Failure | _Unexplained:
        self.reusable = False
        self._pipe.send_bytes(dumps((function, item)))
        if failure := self._wait(timeout):
            return failure
        result = self._pipe.recv()
        size = self._usage.memory_info().rss
        self._first_size = self._first_size or size
        self.reusable = size - self._first_size < MOST_GROWTH or self._seconds() < LEAST_LIFE
        return result

    def death(self) -> _Unexplained:
        self._child.join(5)
        code = self._child.exitcode or 0
        name = next((each.name for each in signal.Signals if each == -code), f"exit status {code}")
        if code >= 0 or name in CRASH_SIGNALS:
            return _Unexplained(f"crashed the worker process twice ({name})")
        hint = ", probably for lack of memory" if name == "SIGKILL" else ""
        return _Unexplained(f"the worker process was killed ({name}){hint}", from_outside=True)

    def end(self) -> None:
        with suppress(psutil.NoSuchProcess):
            self._usage.kill()
        self._child.join()
        self.folder.cleanup()

    def _wait(self, timeout: float) -> Failure | None:
        """Until the answer has come."""
        start = marked = self._seconds()
        marked_at = time.monotonic()
        while not self._pipe.poll(TICK):
            if is_cancelled() and not self._pipe.poll(GRACE):
                raise Cancelled
            if (used := self._seconds()) - start >= timeout:
                return Failure(f"not finished after {timeout:g} s")
            if (waited := time.monotonic() - marked_at) >= max(timeout, 1):
                if used - marked < waited / 100:
                    return _machine_failure(
                        f"the worker stood still for {waited:.0f} s, as on a stalled disk"
                    )
                marked, marked_at = used, time.monotonic()
        return None

    def _seconds(self) -> float:
        times = self._usage.cpu_times()
        return times.user + times.system


def _machine_failure(cause: str) -> Failure:
    return Failure(f"a fault of this machine, not of the file: {cause}", of_machine=True)


def _serve(pipe: Connection, lifeline: Connection, folder: str) -> None:
    """The worker process's whole life."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent too, which then ends us
    # A parent that has imported bpy hands down Blender's script folders, where a namesake would hide it.
    sys.path[:] = [entry for entry in sys.path if not PurePath(entry).match("bpy/*/scripts/modules")]
    watch = threading.Thread(target=_end_with_parent, args=(lifeline, folder))
    watch.start()
    with suppress(EOFError, OSError):
        while True:
            pipe.send_bytes(_attempt(pipe.recv_bytes()))
    watch.join()


def _attempt(request: bytes) -> bytes:
    result: object
    try:
        function, item = loads(request)  # which imports the function's libraries, and one may be missing
        return dumps(function(item))
    except MeshError as error:
        result = Failure(str(error), isinstance(error, MachineError))  # both, if the file cannot be opened
    except MACHINE_ERRORS as error:
        result = _machine_failure(str(error) if isinstance(error, MachineError) else _describe(error))
    except Exception as error:
        result = _Unexplained(_describe(error))
    return dumps(result)


def _describe(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def _end_with_parent(lifeline: Connection, folder: str) -> None:
    """A parent that is killed cannot clean up. Nothing is sent on the lifeline, so it wakes us by closing."""
    with suppress(EOFError, OSError):
        lifeline.recv_bytes()
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)
