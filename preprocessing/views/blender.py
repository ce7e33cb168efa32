"""What both looks ask of Blender: a scene that lasts, and a render that says nothing."""

import bpy

from hert.preprocessing.quiet import silenced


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
