"""Lets wheels find the libraries in .venv/conda. install.sh has every Python of .venv run this first.

conda's Python searches conda's lib/, but a wheel with a search path of its own does not inherit that. It does
accept a library that is loaded already. LD_LIBRARY_PATH would need activation, and leak into other programs.
"""

import ctypes
import os
import sys

WHEELS = {"bpy", "open3d", "OCP"}
LIBRARIES = [
    "libEGL.so.1",
    "libGL.so.1",
    "libICE.so.6",
    "libSM.so.6",
    "libX11.so.6",
    "libXext.so.6",
    "libXfixes.so.3",
    "libXi.so.6",
    "libXrender.so.1",
    "libexpat.so.1",
    "libgomp.so.1",
    "libidn2.so.0",
    "libudev.so.1",
    "libusb-1.0.so.0",
    "libxkbcommon.so.0",
]


class Preloader:
    """An import hook that finds no module, but loads the libraries just before a wheel needs them."""

    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        if name in WHEELS:
            for library in LIBRARIES:
                ctypes.CDLL(library)


sys.meta_path.insert(0, Preloader)

# This cannot wait: any wheel might load the system's copy, which may be too old for conda's Mesa and torch.
ctypes.CDLL("libstdc++.so.6")

# For git, where the system has none and .venv is not activated.
programs, path = f"{sys.base_prefix}/bin", os.get_exec_path()
if programs not in path:
    os.environ["PATH"] = os.pathsep.join([*path, programs])
