"""The life of a worker process: it calls each function that it is sent, and answers with the result."""

import gc
import os
import pickle
import shutil
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from queue import SimpleQueue
from typing import IO

import cloudpickle

from hert.preprocessing.errors import MachineError, MeshError

MACHINE_ERRORS = (MachineError, MemoryError, OSError, ImportError)
# Our libraries make so many objects as they load that the usual collections would add a sixth to that time.
OBJECTS_BETWEEN_COLLECTIONS = 100_000


@dataclass(frozen=True)
class Failure:
    """Stands in for the result of an item that could not be processed."""

    cause: str
    of_machine: bool = False  # the item may be sound, so it is tried again in the next run


class Unexplained(Exception):
    """A worker died or met an unforeseen error, for which the item or the machine may be to blame."""

    def __init__(self, cause: str, from_outside: bool = False) -> None:
        super().__init__(cause)
        self.from_outside = from_outside


def machine_failure(cause: str) -> Failure:
    return Failure(f"a fault of this machine, not of the file: {cause}", of_machine=True)


def send(pipe: IO[bytes], message: bytes) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def listen(pipe: IO[bytes], at_end: Callable[[], object] = lambda: None) -> SimpleQueue[bytes | None]:
    """The pipe's messages, and then None. A thread reads them, since not every system can poll a pipe."""
    messages: SimpleQueue[bytes | None] = SimpleQueue()

    def read() -> None:
        with suppress(EOFError, OSError, pickle.UnpicklingError), pipe:
            while True:
                messages.put(pickle.load(pipe))
        at_end()
        messages.put(None)

    threading.Thread(target=read, daemon=True).start()
    return messages


def serve(folder: str) -> None:
    """Requests come on standard input. It closes when the parent ends, even one that was killed."""

    def end() -> None:
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent too, which then ends us
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that nothing that a library prints is taken for an answer
    requests = listen(sys.stdin.buffer, end)
    with suppress(OSError):
        while request := requests.get():
            send(answers, _attempt(request))
    end()


def _attempt(request: bytes) -> bytes:
    result: object
    try:
        function, item = pickle.loads(request)  # which imports its libraries, and one may be missing
        return cloudpickle.dumps(function(item))
    except MeshError as error:
        result = Failure(str(error), isinstance(error, MachineError))  # both, if the file cannot be opened
    except MACHINE_ERRORS as error:
        result = machine_failure(str(error) if isinstance(error, MachineError) else _describe(error))
    except Exception as error:
        result = Unexplained(_describe(error))
    return pickle.dumps(result)


def _describe(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")
