"""What both looks ask of Blender: a scene that lasts, and a render that says nothing."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import bpy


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


@contextmanager
def silenced() -> Iterator[None]:
    """Blender writes its progress to the process's own output streams, below Python."""
    sys.stdout.flush()
    sys.stderr.flush()
    saved = {stream: os.dup(stream) for stream in (1, 2)}
    try:
        with Path(os.devnull).open("w") as nowhere:
            for stream in saved:
                os.dup2(nowhere.fileno(), stream)
        yield
    finally:
        for stream, copy in saved.items():
            os.dup2(copy, stream)
            os.close(copy)
