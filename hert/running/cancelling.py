"""Dropping work that nobody waits for any more, without passing a flag through every call between."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event

from hert.errors import HertError

_event: ContextVar[Event | None] = ContextVar("cancelled", default=None)


class Cancelled(HertError):
    def __init__(self) -> None:
        super().__init__("the work was cancelled")


@contextmanager
def cancelled_by(event: Event) -> Iterator[None]:
    """Once the event is set, this thread's calls to workers raise Cancelled, as does `check_cancelled`."""
    token = _event.set(event)
    try:
        yield
    finally:
        _event.reset(token)


def is_cancelled() -> bool:
    return (event := _event.get()) is not None and event.is_set()


def check_cancelled() -> None:
    if is_cancelled():
        raise Cancelled
