"""The one boundary with Blender: a mesh goes in as arrays, and a picture comes out as an array."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import bpy
import numpy as np
from PIL import Image

from hert.preprocessing.mesh import Mesh

GPU_BACKENDS = ("OPTIX", "CUDA", "HIP", "ONEAPI", "METAL")


class Studio:
    """A Cycles scene that lasts as long as the process. Only the geometry of `shape` is replaced."""

    def __init__(self, name: str, device: str) -> None:
        self.scene = scene = bpy.data.scenes.new(name)
        self.shape = bpy.data.meshes.new(name)
        self.camera = scene.camera = self.add(bpy.data.cameras.new(name))
        scene.world = bpy.data.worlds.new(name)
        scene.view_settings.view_transform = "Raw"

        render = scene.render
        render.engine = "CYCLES"
        render.threads_mode, render.threads = "FIXED", 1
        render.use_persistent_data = True
        render.use_compositing = render.use_sequencer = False
        render.dither_intensity = 0
        render.image_settings.file_format, render.image_settings.color_mode = "TARGA_RAW", "BW"

        cycles = scene.cycles
        cycles.use_adaptive_sampling = cycles.use_denoising = cycles.use_auto_tile = False
        if device != "cpu":
            use_gpu(device)
            cycles.device = "GPU"

    def add(self, data: bpy.types.ID) -> bpy.types.Object:
        thing = bpy.data.objects.new(data.name, data)
        self.scene.collection.objects.link(thing)
        return thing

    def load(self, mesh: Mesh) -> None:
        shape = self.shape
        shape.clear_geometry()
        shape.vertices.add(len(mesh.vertices))
        shape.loops.add(mesh.faces.size)
        shape.polygons.add(len(mesh.faces))
        shape.attributes["position"].data.foreach_set("vector", mesh.vertices.astype(np.float32).ravel())
        shape.attributes[".corner_vert"].data.foreach_set("value", mesh.faces.astype(np.int32).ravel())
        shape.polygons.foreach_set("loop_start", np.arange(0, mesh.faces.size, 3, dtype=np.int32))
        shape.shade_flat()
        shape.update(calc_edges=True)

    def photograph(self, width: int, height: int) -> np.ndarray:
        """height x width uint8, top row first. Without a display, Blender gives pixels only as a file."""
        render = self.scene.render
        render.resolution_x, render.resolution_y = width, height
        with tempfile.TemporaryDirectory(prefix="hert-") as folder, silenced():
            path = Path(folder) / "picture.tga"
            render.filepath = str(path)
            bpy.ops.render.render(write_still=True, scene=self.scene.name)
            with Image.open(path) as picture:
                return np.asarray(picture)


def use_gpu(device: str) -> None:
    raise NotImplementedError


@contextmanager
def silenced() -> Iterator[None]:
    """Blender reports its progress to the process's standard output, below Python."""
    sys.stdout.flush()
    saved = os.dup(1)
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 1)
    try:
        yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)
