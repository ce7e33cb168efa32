"""The scene of the paper's authors: a grey object over a white floor, under four lamps."""

from itertools import product

import bpy
import numpy as np
from mathutils import Matrix

from hert.preprocessing.mesh import Mesh
from hert.preprocessing.views.blender import Studio
from hert.preprocessing.views.cameras import RING

DISTANCE = 3.6
FIELD_OF_VIEW = 25
FLOOR = -0.7


class AuthorsStudio(Studio):
    def __init__(self, device: str, samples: int) -> None:
        super().__init__("authors", device)
        self.add(self.shape)
        self.shape.materials.append(diffuse(0.5))
        floor = bpy.data.meshes.new("floor")
        floor.from_pydata([(x, y, FLOOR) for x, y in product((-50, 50), repeat=2)], [], [(0, 2, 3, 1)])
        floor.materials.append(diffuse(0.99))
        self.add(floor)
        lamp = bpy.data.lights.new("lamp", "POINT")
        lamp.energy = 1000
        for x, y in product((-2, 2), repeat=2):
            self.add(lamp).location = (x, y, 6)
        self.camera.data.angle = np.radians(FIELD_OF_VIEW)
        self.scene.view_settings.view_transform = "Filmic"
        self.scene.cycles.samples = samples

    def views(self, mesh: Mesh, size: int) -> np.ndarray:
        self.load(mesh)
        views = []
        for rotation in RING:
            self.camera.matrix_world = (
                Matrix.Translation(DISTANCE * rotation[2]) @ Matrix(rotation.T).to_4x4()
            )
            views.append(self.photograph(size, size))
        return np.stack(views)


def diffuse(grey: float) -> bpy.types.Material:
    material = bpy.data.materials.new("diffuse")
    material.use_nodes = True
    nodes = material.node_tree.nodes
    shader = nodes.new("ShaderNodeBsdfDiffuse")
    shader.inputs["Color"].default_value = (grey, grey, grey, 1)
    material.node_tree.links.new(shader.outputs[0], nodes["Material Output"].inputs["Surface"])
    return material
