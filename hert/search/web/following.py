"""Keeps the server's index current, and its model loaded."""

import os
import sys
import tempfile
import threading
from contextlib import suppress

from hert.errors import HertError
from hert.search.web.desk import Desk

SECONDS_BETWEEN_LOOKS = 0.25
_TETRAHEDRON = [(0, 0, 0), (1, 0, 0), (0, 2, 0), (0, 0, 3)], [(0, 2, 1), (0, 1, 3), (0, 3, 2), (1, 2, 3)]


class Follower(threading.Thread):
    def __init__(self, desk: Desk) -> None:
        super().__init__(daemon=True)
        self._desk, self._stopped = desk, threading.Event()

    def run(self) -> None:
        warm, failing = None, False
        while not self._stopped.is_set():
            if warm != self._desk.index.spec:
                warm = self._desk.index.spec
                threading.Thread(target=self._warm_up, daemon=True).start()
            try:
                self._desk.index, failing = self._desk.index.latest(), False
            except Exception as error:  # an index that is being deleted or copied can fail in any way
                if not failing:
                    self._say(f"Serving the index as it last was: {error}")
                failing = True
            self._desk.tidy()
            with suppress(OSError):  # systems delete temporary folders that have lain untouched for days
                os.utime(tempfile.gettempdir())
            self._stopped.wait(SECONDS_BETWEEN_LOOKS)

    def stop(self) -> None:
        self._stopped.set()

    def _warm_up(self) -> None:
        """So that the model, a worker and the compiled code are ready by the time of the first request."""
        try:
            index = self._desk.index
            index.search(query := index.query(_TETRAHEDRON))
            index.compare(query, query)
        except HertError as error:
            self._say(f"Uploads will fail: {error}")

    def _say(self, message: str) -> None:
        if not self._stopped.is_set():
            print(message, file=sys.stderr)
