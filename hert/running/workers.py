"""Long-lived worker processes, so that a mesh that crashes or hangs costs that mesh alone."""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath
from queue import Empty
from typing import Any, Self, TypeVar

import cloudpickle
import psutil

from hert.errors import HertError, first_causes
from hert.parallel import ONE_THREAD, ordered_map
from hert.running.cancelling import Cancelled, check_cancelled, is_cancelled
from hert.running.worker import Failure, Unexplained, listen, machine_failure, send

T = TypeVar("T")
R = TypeVar("R")

TIMEOUT = 300.0  # seconds of processor time, so that a busy machine rejects no more than an idle one
CRASH_SIGNALS = ("SIGSEGV", "SIGABRT", "SIGFPE", "SIGILL", "SIGTRAP")  # other signals come from outside
MACHINE_FAULTS_IN_A_ROW = 3  # after so many, the remaining meshes would fail too
SOUND_MESH = "OFF\n4 4 0\n0 0 0\n1 0 0\n0 2 0\n0 0 3\n3 0 2 1\n3 0 1 3\n3 0 3 2\n3 1 2 3\n"
# glibc would hand each large array back to the system, and page faults then take half of the time of
# reading a large mesh. With these, a worker keeps up to a gigabyte of freed memory for the next array.
KEEP_FREED_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**30)}
# Native libraries leak, so a worker that has grown by this much since its first seconds is replaced.
# It first has to work long enough to repay the seconds that starting a new one takes.
MOST_GROWTH = 2**27
LEAST_LIFE = 60.0
TICK = 0.1  # seconds between two looks at a call that is waiting
GRACE = 1.0  # seconds that a cancelled item may still take, since a new worker would cost about as much
START = "import sys; sys.path[:] = sys.argv[2:]; from hert.running.worker import serve; serve(sys.argv[1])"


class Workers:
    """Single-threaded processes that start when first needed. Any thread may call them."""

    def __init__(self, workers: int = 1, timeout: float = TIMEOUT) -> None:
        self._all = [_Worker(timeout) for _ in range(workers)]
        self._idle, self._freed = list(self._all), threading.Condition()

    def call(self, function: Callable[[T], R], item: T, sound: T | None = None) -> R | Failure:
        """A crash is blamed on the item only if the `sound` one passes. A `Path` needs none given."""
        with self._taken(type(item)) as worker:
            try:
                with suppress(Unexplained):  # tried again, since the cause may have passed
                    return worker.run(function, item)
                try:
                    return worker.run(function, item)
                except Unexplained as fault:
                    if fault.from_outside:
                        return machine_failure(str(fault))
                    other = worker.sound_mesh() if isinstance(item, Path) else sound
                    if other is not None and not worker.passes(function, other):
                        return machine_failure(f"{fault}, and a sound mesh fails too")
                    return Failure(str(fault))
            except _Closed:
                return Failure("hert was stopped before it had finished", of_machine=True)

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

    @contextmanager
    def _taken(self, kind: type) -> Iterator["_Worker"]:
        """The last used, but first one that has had this kind of item, and so has its libraries loaded."""
        with self._freed:
            check_cancelled()
            while not self._freed.wait_for(lambda: self._idle, TICK):
                check_cancelled()
            worker = max(reversed(self._idle), key=lambda each: kind in each.kinds)
            self._idle.remove(worker)
            worker.kinds.add(kind)
        try:
            yield worker
        finally:
            with self._freed:
                self._idle.append(worker)
                self._freed.notify()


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


class _Worker:
    """One process at a time: a new one replaces it when it dies, hangs or has grown."""

    def __init__(self, timeout: float) -> None:
        self.closed = False
        self.kinds: set[type] = set()
        self._timeout = timeout
        self._process: _Process | None = None
        self._changing = threading.Lock()  # another thread may close the workers at any moment

    def run(self, function: Callable[[Any], R], item: object) -> R | Failure:
        process = self._started()
        try:
            result = process.ask(function, item, self._timeout)
        except (EOFError, OSError, ValueError, psutil.NoSuchProcess):  # a closed pipe gives ValueError
            raise (_Closed() if self.closed else process.death()) from None
        finally:
            if not process.reusable:
                self.stop()
        check_cancelled()
        if isinstance(result, Unexplained):
            raise result
        return result

    def sound_mesh(self) -> Path:
        path = Path(self._started().folder.name, "sound.off")
        path.write_text(SOUND_MESH, encoding="utf-8")
        return path

    def passes(self, function: Callable[[Any], object], item: object) -> bool:
        try:
            result = self.run(function, item)
        except Unexplained:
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
        environment = os.environ | ONE_THREAD | KEEP_FREED_MEMORY | {"PYTHONUTF8": str(sys.flags.utf8_mode)}
        environment |= dict.fromkeys(["TMPDIR", "TEMP", "TMP"], self.folder.name)
        # A parent that has imported bpy has Blender's script folders here, where a namesake would hide it.
        path = [entry for entry in sys.path if not PurePath(entry).match("bpy/*/scripts/modules")]
        # Unlike multiprocessing, this neither runs the host's script again nor starts further processes.
        command = [sys.executable, "-c", START, self.folder.name, *path]
        self._child = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
        )
        assert self._child.stdin and self._child.stdout
        self._requests, self._answers = self._child.stdin, listen(self._child.stdout)
        self._usage = psutil.Process(self._child.pid)

    def ask(self, function: Callable[[Any], R], item: object, timeout: float) -> R | Failure | Unexplained:
        self.reusable = False
        send(self._requests, cloudpickle.dumps((function, item)))
        if isinstance(answer := self._wait(timeout), Failure):
            return answer
        if answer is None:
            raise EOFError
        size = self._usage.memory_info().rss
        if not self._first_size or self._seconds() < LEAST_LIFE / 6:  # it is still loading libraries
            self._first_size = size
        self.reusable = size - self._first_size < MOST_GROWTH or self._seconds() < LEAST_LIFE
        return pickle.loads(answer)

    def death(self) -> Unexplained:
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(5)
        code = self._child.returncode or 0
        name = next((each.name for each in signal.Signals if each == -code), f"exit status {code}")
        if code >= 0 or name in CRASH_SIGNALS:
            return Unexplained(f"crashed the worker process twice ({name})")
        hint = ", probably for lack of memory" if name == "SIGKILL" else ""
        return Unexplained(f"the worker process was killed ({name}){hint}", from_outside=True)

    def end(self) -> None:
        self._child.kill()
        with suppress(OSError):
            self._requests.close()
        self._child.wait()
        self.folder.cleanup()

    def _wait(self, timeout: float) -> bytes | Failure | None:
        """The answer, or None if the process has ended."""
        start = marked = self._seconds()
        marked_at = time.monotonic()
        while True:
            cancelled = is_cancelled()
            with suppress(Empty):
                return self._answers.get(timeout=GRACE if cancelled else TICK)
            if cancelled:
                raise Cancelled
            if (used := self._seconds()) - start >= timeout:
                return Failure(f"not finished after {timeout:g} s")
            if (waited := time.monotonic() - marked_at) >= max(timeout, 1):
                if used - marked < waited / 100:
                    return machine_failure(f"the worker stood still for {waited:.0f} s, as on a stalled disk")
                marked, marked_at = used, time.monotonic()

    def _seconds(self) -> float:
        times = self._usage.cpu_times()
        return times.user + times.system
