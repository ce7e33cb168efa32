"""Saying what to install when the system lacks a library that Blender or Open3D needs."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from hert.preprocessing.mesh import MachineError
from hert.preprocessing.quiet import silenced

CURE = (
    "`make install` in hert's checkout brings the system libraries, even without root. Mesa and EGL are "
    "libegl1, libegl-mesa0 and libgl1-mesa-dri on Debian and Ubuntu, and mesa-libEGL and mesa-dri-drivers "
    "on RHEL"
)
SURFACELESS = 0x31DD  # EGL_PLATFORM_SURFACELESS_MESA


@contextmanager
def system_libraries(user: str) -> Iterator[None]:
    """For the import of a package that links to libraries of the system."""
    try:
        yield
    except (ImportError, OSError) as error:
        raise MachineError(f"{user} cannot be loaded ({error}). {CURE}") from error


def require_egl() -> None:
    """Open a display in the two ways that Blender tries. If both failed there, it would abort the process."""
    if sys.platform != "linux":  # elsewhere Blender does not draw through EGL
        return
    with system_libraries("EGL"):
        egl = ctypes.CDLL("libEGL.so.1")
    egl.eglGetDisplay.restype = egl.eglGetPlatformDisplay.restype = ctypes.c_void_p
    with silenced():
        for display in egl.eglGetPlatformDisplay(SURFACELESS, None, None), egl.eglGetDisplay(None):
            if egl.eglInitialize(ctypes.c_void_p(display), None, None):
                return
    raise MachineError(f"Blender cannot draw, as EGL finds no working driver, such as Mesa. {CURE}")
