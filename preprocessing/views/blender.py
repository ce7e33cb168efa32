"""What both looks ask of Blender: a scene to use again and again, and a render that prints nothing."""

import sys
from contextlib import suppress
from pathlib import Path

from hert.preprocessing.quiet import silenced
from hert.preprocessing.system import system_libraries

_started_by_us = "bpy" not in sys.modules
with system_libraries("Blender"):
    import bpy

# Blender makes a temporary folder as it starts, and leaves it behind unless the process ends in the usual
# way, which the workers of `multiprocessing` do not. Our renders never use it.
if _started_by_us:
    with suppress(OSError):
        Path(bpy.app.tempdir).rmdir()


def new_scene(name: str, engine: str) -> bpy.types.Scene:
    scene = bpy.data.scenes.new(name)
    scene.camera = add(scene, bpy.data.cameras.new(name))
    scene.render.engine = engine
    scene.render.threads_mode, scene.render.threads = "FIXED", 1
    scene.render.use_compositing = scene.render.use_sequencer = False
    return scene


def add(scene: bpy.types.Scene, data: bpy.types.ID) -> bpy.types.Object:
    thing = bpy.data.objects.new(data.name, data)
    scene.collection.objects.link(thing)
    return thing


def render(scene: bpy.types.Scene, save: bool = False) -> None:
    with silenced():
        bpy.ops.render.render(write_still=save, scene=scene.name)
