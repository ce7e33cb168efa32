"""Blender's rasteriser without a display. Mesa runs it on the CPU where no GPU is asked for."""

import os
import sys
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any, TypeVar

import bpy

from hert.preprocessing.system import require_egl
from hert.preprocessing.views.blender import new_scene, render

T = TypeVar("T")

# The file that tells EGL where Mesa is: that of a conda environment, or else the system's.
MESA_FILES = [Path(prefix, "share/glvnd/egl_vendor.d/50_mesa.json") for prefix in (sys.base_prefix, "/usr")]


class Canvas:
    """Runs functions that use the `gpu` module, which headless Blender opens only to a render engine."""

    def __init__(self, device: str) -> None:
        # Mesa reads these when it starts. With no threads of its own, it draws on the calling thread.
        os.environ["LP_NUM_THREADS"] = "0"
        if device == "cpu":
            os.environ["LIBGL_ALWAYS_SOFTWARE"] = "1"
            if mesa := next(filter(Path.exists, MESA_FILES), None):  # or EGL would prefer an NVIDIA card
                os.environ["__EGL_VENDOR_LIBRARY_FILENAMES"] = str(mesa)
        require_egl()
        self.scene = new_scene("canvas", "CYCLES")
        self.scene.render.resolution_x = self.scene.render.resolution_y = 4  # its own picture is not used

    def run(self, draw: Callable[[], T]) -> T:
        outcome: Future[T] = Future()

        class Engine(bpy.types.RenderEngine):
            bl_idname = bl_label = "HERT"
            bl_use_gpu_context = True

            def render(self, _: Any) -> None:
                try:
                    outcome.set_result(draw())
                except Exception as error:  # Blender would print it and carry on
                    outcome.set_exception(error)

        # A process that ends while an engine is registered hangs.
        bpy.utils.register_class(Engine)
        try:
            self.scene.render.engine = Engine.bl_idname
            render(self.scene)
        finally:
            bpy.utils.unregister_class(Engine)
        return outcome.result(timeout=0)
