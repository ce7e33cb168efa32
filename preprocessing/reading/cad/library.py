"""Calling Open CASCADE: its output, its exceptions and its global settings."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from OCP.Interface import Interface_Static
from OCP.Standard import Standard_OutOfMemory

from hert.preprocessing.mesh import MeshError
from hert.preprocessing.quiet import silenced

_C_LIBRARY = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)


@contextmanager
def open_cascade() -> Iterator[None]:
    """Keeps the library quiet, and turns its exceptions, which have no common class, into ours."""
    try:
        with silenced():
            try:
                yield
            finally:
                _C_LIBRARY.fflush(None)  # or what is still in C's buffers would appear in our output later
    except Standard_OutOfMemory as error:
        raise MemoryError from error
    except Exception as error:
        if isinstance(error, RuntimeError | ValueError) or type(error).__module__.startswith("OCP"):
            raise MeshError(f"damaged: Open CASCADE stops with {error!r:.200}") from error
        raise


@contextmanager
def setting(name: str, value: str) -> Iterator[None]:
    """Put back afterwards, for a program that uses Open CASCADE itself. It exists once a reader does."""
    before = Interface_Static.CVal_s(name)
    Interface_Static.SetCVal_s(name, value)
    try:
        yield
    finally:
        Interface_Static.SetCVal_s(name, before)
