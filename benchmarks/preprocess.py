"""Mesh file -> views, points and voxels, beside a plain Blender script. Both run on one thread."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import bpy
import numpy as np
import open3d as o3d
import trimesh
from PIL import Image

from benchmarks.measure import Row, seconds
from hert.preprocessing.quiet import silenced
from hert.preprocessing.sample import preprocess
from hert.preprocessing.settings import PreprocessSettings

STEP = "mesh to views, points and voxels"


def rows() -> Iterator[Row]:
    start = [sys.executable, "-c", "import hert.preprocessing.sample"]
    yield Row("a worker's imports", "once a process", seconds(lambda: subprocess.run(start, check=True), 2))
    for mesh in (trimesh.creation.box([3, 2, 1]), _knot(32), _knot(100)):
        yield from _rows(mesh)


def long_rows() -> Iterator[Row]:
    for side in (316, 1000):
        yield from _rows(_knot(side))


def _knot(side: int) -> trimesh.Trimesh:
    """A wavy ring of 2 x side^2 faces."""
    mesh = trimesh.creation.torus(3, 1, side, side)
    mesh.vertices[:, 2] += np.sin(3 * np.arctan2(mesh.vertices[:, 1], mesh.vertices[:, 0]))
    return mesh


def _rows(mesh: trimesh.Trimesh) -> Iterator[Row]:
    name = f"{len(mesh.faces):,} faces"
    with tempfile.TemporaryDirectory() as folder, silenced():
        path = Path(folder, "mesh.off")
        mesh.export(path)
        ours = seconds(partial(preprocess, path, "z", PreprocessSettings()))
        posing = seconds(partial(preprocess, path, "unknown", PreprocessSettings()), 2)
        plain = seconds(partial(_plain, path, authors=False), 2)
        authors = seconds(partial(_plain, path, authors=True), 1)
    yield Row(STEP, name, ours, plain, "against Cycles at the same 4 samples, shaded by angle, no outlines")
    yield Row(STEP, name, ours, authors, "against the authors' scene in Cycles at 16 samples")
    yield Row(STEP, f"{name}, up unknown", posing)


def _plain(path: Path, authors: bool) -> tuple[object, ...]:
    """A render call and a PNG for each view, then Poisson-disk points."""
    mesh = trimesh.load(path)
    vertices = (mesh.vertices - mesh.bounds.mean(0)) / mesh.extents.max()
    scene = bpy.data.scenes.new("plain")
    scene.render.engine, scene.render.use_persistent_data = "CYCLES", True
    scene.render.threads_mode, scene.render.threads = "FIXED", 1
    scene.render.resolution_x = scene.render.resolution_y = 256 if authors else 224
    scene.render.filepath = str(path.with_name("view.png"))
    scene.cycles.samples, scene.cycles.use_denoising = 16 if authors else 4, False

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
        if authors:
            output = nodes.new("ShaderNodeBsdfDiffuse").outputs[0]
            output.node.inputs["Color"].default_value = (grey, grey, grey, 1)
        else:
            output = nodes.new("ShaderNodeLayerWeight").outputs["Facing"]
        material.node_tree.links.new(output, nodes["Material Output"].inputs["Surface"])
        add(data)

    add_mesh(vertices.tolist(), mesh.faces.tolist(), 0.5)
    scene.camera = add(bpy.data.cameras.new("camera"))
    if authors:
        add_mesh([(x, y, -0.7) for x in (-50, 50) for y in (-50, 50)], [(0, 2, 3, 1)], 0.99)
        for place in ((x, y, 6) for x in (-2, 2) for y in (-2, 2)):
            add(bpy.data.lights.new("lamp", "POINT"), place).data.energy = 1000
        scene.camera.data.angle = np.radians(25)
    else:
        scene.camera.data.type, scene.camera.data.ortho_scale = "ORTHO", 1.5
        scene.view_settings.view_transform = "Standard"

    views = []
    for turn in np.radians(np.arange(0, 360, 30)):
        scene.camera.rotation_euler = (np.radians(60), 0, turn)
        scene.camera.location = (3.12 * np.sin(turn), -3.12 * np.cos(turn), 1.8)
        bpy.ops.render.render(write_still=True, scene=scene.name)
        views.append(np.asarray(Image.open(scene.render.filepath).convert("L")))
    bpy.data.batch_remove([scene, *scene.objects, *(thing.data for thing in scene.objects)])

    surface = o3d.geometry.TriangleMesh(
        o3d.utility.Vector3dVector(0.999 * np.array(vertices)),
        o3d.utility.Vector3iVector(np.array(mesh.faces, np.int32)),
    )
    voxels = o3d.geometry.VoxelGrid.create_from_triangle_mesh_within_bounds(
        surface, 1 / 32, [-0.5] * 3, [0.5] * 3
    )
    return views, surface.sample_points_poisson_disk(1024), voxels.get_voxels()
