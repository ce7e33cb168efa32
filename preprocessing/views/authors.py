"""The scene of the paper's authors: a grey object over a white floor, under four lamps, in Cycles."""

import sys
import tempfile
from itertools import product
from pathlib import Path

import bpy
import numpy as np
from mathutils import Matrix
from PIL import Image

from hert.preprocessing.mesh import Mesh
from hert.preprocessing.quiet import silenced
from hert.preprocessing.views.blender import add, new_scene, render
from hert.preprocessing.views.cameras import RING

DISTANCE = 3.6
FIELD_OF_VIEW = 25
FLOOR = -0.7
SAME_PLACE = 1e-3  # faces that are nearer to each other than this count as one


class AuthorsStudio:
    def __init__(self, device: str, samples: int) -> None:
        self.scene = scene = new_scene("authors", "CYCLES")
        self.shape = bpy.data.meshes.new("shape")
        self.shape.materials.append(diffuse(0.5))
        add(scene, self.shape)
        floor = bpy.data.meshes.new("floor")
        floor.from_pydata([(x, y, FLOOR) for x, y in product((-50, 50), repeat=2)], [], [(0, 2, 3, 1)])
        floor.materials.append(diffuse(0.99))
        add(scene, floor)
        lamp = bpy.data.lights.new("lamp", "POINT")
        lamp.energy, lamp.shadow_soft_size = 1000, 0.25
        for x, y in product((-2, 2), repeat=2):
            add(scene, lamp).location = (x, y, 6)
        scene.world = bpy.data.worlds.new("world")
        scene.camera.data.angle = np.radians(FIELD_OF_VIEW)

        scene.view_settings.view_transform = "Filmic"
        scene.render.use_persistent_data = True
        scene.render.dither_intensity = 0
        scene.render.image_settings.file_format, scene.render.image_settings.color_mode = "TARGA_RAW", "BW"
        scene.cycles.samples = samples
        scene.cycles.diffuse_bounces = 0  # their renderer, EEVEE, has no indirect light
        scene.cycles.use_adaptive_sampling = scene.cycles.use_denoising = False
        if device != "cpu":
            use_cuda(scene)

    def views(self, mesh: Mesh, size: int) -> np.ndarray:
        load(self.shape, mesh)
        scene = self.scene
        scene.render.resolution_x = scene.render.resolution_y = size
        views = []
        # Without a display, Blender gives the pixels of a render only as a file.
        with tempfile.TemporaryDirectory(prefix="hert-") as folder:
            scene.render.filepath = str(Path(folder) / "view.tga")
            for rotation in np.roll(RING, -3, 0):  # their first camera stands on +X
                place = Matrix.Translation(DISTANCE * rotation[2])
                scene.camera.matrix_world = place @ Matrix(rotation.T).to_4x4()
                render(scene, save=True)
                with Image.open(scene.render.filepath) as view:
                    views.append(np.asarray(view))
        return np.stack(views)


def load(shape: bpy.types.Mesh, mesh: Mesh) -> None:
    """Replace a Blender mesh's geometry, with no Python object made for a vertex or a face."""
    shape.clear_geometry()
    shape.vertices.add(len(mesh.vertices))
    shape.loops.add(mesh.faces.size)
    shape.polygons.add(len(mesh.faces))
    shape.attributes["position"].data.foreach_set("vector", mesh.vertices.astype(np.float32).ravel())
    shape.attributes[".corner_vert"].data.foreach_set("value", mesh.faces.astype(np.int32).ravel())
    shape.polygons.foreach_set("loop_start", np.arange(0, mesh.faces.size, 3, dtype=np.int32))
    shape.shade_flat()
    shape.update(calc_edges=True)


def diffuse(grey: float) -> bpy.types.Material:
    material = bpy.data.materials.new("diffuse")
    material.use_nodes = True
    nodes, link = material.node_tree.nodes, material.node_tree.links.new
    shader = nodes.new("ShaderNodeBsdfDiffuse")
    shader.inputs["Color"].default_value = (grey, grey, grey, 1)
    # Two faces in one place would shadow each other and render black. So a face is transparent to a ray
    # that starts right beside it.
    near, mix = nodes.new("ShaderNodeMath"), nodes.new("ShaderNodeMixShader")
    near.operation, near.inputs[1].default_value = "LESS_THAN", SAME_PLACE
    link(nodes.new("ShaderNodeLightPath").outputs["Ray Length"], near.inputs[0])
    for source, socket in zip(
        (near, shader, nodes.new("ShaderNodeBsdfTransparent")), mix.inputs, strict=True
    ):
        link(source.outputs[0], socket)
    link(mix.outputs[0], nodes["Material Output"].inputs["Surface"])
    return material


def use_cuda(scene: bpy.types.Scene) -> None:
    preferences = bpy.context.preferences.addons["cycles"].preferences
    with silenced():
        preferences.compute_device_type = "CUDA"
        devices = preferences.get_devices_for_type("CUDA")
    if not any(device.type == "CUDA" for device in devices):
        print("Blender finds no CUDA device that it can use, so it renders on the CPU", file=sys.stderr)
        return
    for device in devices:
        device.use = device.type == "CUDA"
    scene.cycles.device = "GPU"
