"""Preprocessing as a plain script does it: trimesh, a render call and a PNG a view, Poisson-disk points."""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import bpy
import numpy as np
import open3d as o3d
import trimesh
from PIL import Image

from hert.preprocessing.mesh import Mesh
from hert.preprocessing.points import to_open3d
from hert.preprocessing.quiet import silenced
from hert.preprocessing.views.blender import new_scene
from hert.preprocessing.views.cameras import RING
from hert.preprocessing.views.fast import FastStudio

SIZE = 224


def preprocess(path: Path, look: Callable[[Mesh, Path], Iterator[None]]) -> tuple[object, ...]:
    """`look` writes one view after another to the file that it is given."""
    loaded, picture = trimesh.load(path), path.with_name("view.png")
    mesh = Mesh(np.array(loaded.vertices - loaded.bounds.mean(0)) / loaded.extents.max(), loaded.faces)
    with silenced():
        views = [np.asarray(Image.open(picture).convert("L")) for _ in look(mesh, picture)]
    surface = to_open3d(Mesh(0.999 * mesh.vertices, mesh.faces))
    grid = o3d.geometry.VoxelGrid.create_from_triangle_mesh_within_bounds(
        surface, 1 / 32, [-0.5] * 3, [0.5] * 3
    )
    points = np.asarray(surface.sample_points_poisson_disk(1024).points)
    return views, points, np.array([voxel.grid_index for voxel in grid.get_voxels()])


def same_look(mesh: Mesh, picture: Path) -> Iterator[None]:
    """Blender renders and saves each view through our own shaders, which here draw every face."""
    scene, studio = _stage()
    scene.render.filepath = str(picture)

    class Engine(bpy.types.RenderEngine):
        bl_idname = bl_label = "PLAIN"
        bl_use_gpu_context = True

        def render(self, _: object) -> None:
            colours = np.ones((SIZE, SIZE, 4), np.float32)
            colours[..., :3] = studio.draw(mesh, SIZE, camera[None])[0, ::-1, :, None] / np.float32(255)
            result = self.begin_result(0, 0, SIZE, SIZE)
            result.layers[0].passes["Combined"].rect.foreach_set(colours.ravel())
            self.end_result(result)

    bpy.utils.register_class(Engine)
    scene.render.engine = Engine.bl_idname
    for camera in RING:  # noqa: B007 (the engine reads it)
        bpy.ops.render.render(write_still=True, scene=scene.name)
        yield
    bpy.utils.unregister_class(Engine)


@cache
def _stage() -> tuple[bpy.types.Scene, FastStudio]:
    studio, scene = FastStudio("cpu"), new_scene("plain", "CYCLES")
    studio.culls = False
    scene.render.resolution_x = scene.render.resolution_y = SIZE
    scene.render.image_settings.color_mode, scene.render.dither_intensity = "BW", 0
    scene.view_settings.view_transform = "Raw"
    return scene, studio


def authors_scene(mesh: Mesh, picture: Path) -> Iterator[None]:
    scene = bpy.data.scenes.new("plain")
    scene.render.engine, scene.render.use_persistent_data = "CYCLES", True
    scene.render.threads_mode, scene.render.threads = "FIXED", 1
    scene.render.resolution_x = scene.render.resolution_y = 256
    scene.render.filepath = str(picture)
    scene.cycles.samples, scene.cycles.use_denoising = 16, False

    def add(data: bpy.types.ID, place: tuple[float, ...] = (0, 0, 0)) -> bpy.types.Object:
        thing = bpy.data.objects.new("thing", data)
        thing.location = place
        scene.collection.objects.link(thing)
        return thing

    def add_mesh(points: list, faces: list, grey: float) -> None:
        data, material = bpy.data.meshes.new("mesh"), bpy.data.materials.new("material")
        data.from_pydata(points, [], faces)
        data.materials.append(material)
        material.use_nodes, material.cycles.emission_sampling = True, "NONE"
        nodes = material.node_tree.nodes
        shader = nodes.new("ShaderNodeBsdfDiffuse")
        shader.inputs["Color"].default_value = (grey, grey, grey, 1)
        material.node_tree.links.new(shader.outputs[0], nodes["Material Output"].inputs["Surface"])
        add(data)

    add_mesh(mesh.vertices.tolist(), mesh.faces.tolist(), 0.5)
    add_mesh([(x, y, -0.7) for x in (-50, 50) for y in (-50, 50)], [(0, 2, 3, 1)], 0.99)
    for place in ((x, y, 6) for x in (-2, 2) for y in (-2, 2)):
        add(bpy.data.lights.new("lamp", "POINT"), place).data.energy = 1000
    scene.camera = add(bpy.data.cameras.new("camera"))
    scene.camera.data.angle = np.radians(25)
    for turn in np.radians(np.arange(0, 360, 30)):
        scene.camera.rotation_euler = (np.radians(60), 0, turn)
        scene.camera.location = (3.12 * np.sin(turn), -3.12 * np.cos(turn), 1.8)
        bpy.ops.render.render(write_still=True, scene=scene.name)
        yield
    bpy.data.batch_remove([scene, *scene.objects, *(thing.data for thing in scene.objects)])
