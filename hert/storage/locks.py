"""Locks on open files. The system frees one when its file is closed, however the holder ends.

The file may be open for reading alone, so users can share a lock file that only one of them may write.
"""

import time
from typing import IO

import portalocker


def try_lock(file: IO[str]) -> bool:
    """Take the lock for this holder alone, or return False at once if somebody else holds it."""
    try:
        portalocker.lock(file, portalocker.LOCK_EX | portalocker.LOCK_NB)
    except portalocker.AlreadyLocked:
        return False
    return True


def wait_for_lock(file: IO[str]) -> None:
    """Take the lock for this holder alone. It polls, as a blocking call gives up after 10 s on Windows."""
    while not try_lock(file):
        time.sleep(0.1)


def share_lock(file: IO[str]) -> None:
    """Take the lock beside any other sharers, waiting while somebody holds it alone."""
    portalocker.lock(file, portalocker.LOCK_SH)
