"""The default look: orthographic views on white, shaded by the surface's angle alone."""

import bpy
import numpy as np
from mathutils import Matrix

from hert.preprocessing.mesh import Mesh
from hert.preprocessing.views.blender import Studio
from hert.preprocessing.views.cameras import RING

FILL = 0.94  # of the frame's side
BORDER = 1  # pixels of background around each copy


class FastStudio(Studio):
    """All views in one render: twelve turned copies stand in a row, each in a box that just holds it."""

    def __init__(self, device: str) -> None:
        super().__init__("fast", device)
        self.copies = [self.add(self.shape) for _ in RING]
        self.shape.materials.append(facing_material())
        self.scene.world.color = (1, 1, 1)
        self.scene.world.cycles.sampling_method = "NONE"
        self.camera.data.type, self.camera.data.sensor_fit = "ORTHO", "HORIZONTAL"
        cycles = self.scene.cycles
        cycles.samples, cycles.max_bounces = 1, 0
        cycles.pixel_filter_type = "BOX"

    def views(self, mesh: Mesh, size: int) -> np.ndarray:
        self.load(mesh)
        coordinates = np.ascontiguousarray(mesh.vertices.T, np.float32)
        projections = (rotation[:2].astype(np.float32) @ coordinates for rotation in RING)
        low, high = np.array([(flat.min(1), flat.max(1)) for flat in projections]).transpose(1, 0, 2)
        scale = FILL / (high - low).max()  # frames per unit of length
        boxes = np.minimum(2 * (np.ceil((high - low) * scale * size / 2).astype(int) + BORDER), size)
        starts = np.cumsum(boxes[:, 0]) - boxes[:, 0]
        width, height = int(boxes[:, 0].sum()), int(boxes[:, 1].max())

        for copy, rotation, centre, start, box in zip(
            self.copies, RING, (low + high) / 2, starts, boxes, strict=True
        ):
            place = np.eye(4)
            place[:3, :3] = scale * rotation
            place[:2, 3] = ((start + box[0] / 2) / size, 0) - scale * centre
            copy.matrix_world = Matrix(place)
        self.camera.location = (width / size / 2, 0, 4)
        self.camera.data.ortho_scale = width / size
        row = self.photograph(width, height)

        views = np.full((len(RING), size, size), 255, np.uint8)
        top = (size - height) // 2
        for view, start, (across, _) in zip(views, starts, boxes, strict=True):
            left = (size - across) // 2
            view[top : top + height, left : left + across] = row[:, start : start + across]
        return views


def facing_material() -> bpy.types.Material:
    material = bpy.data.materials.new("facing")
    material.use_nodes = True
    material.cycles.emission_sampling = "NONE"
    nodes, link = material.node_tree.nodes, material.node_tree.links.new
    geometry = nodes.new("ShaderNodeNewGeometry")
    facing = nodes.new("ShaderNodeVectorMath")
    facing.operation = "DOT_PRODUCT"
    facing.inputs[1].default_value = (0, 0, 1)
    grey = nodes.new("ShaderNodeMath")
    grey.operation = "MULTIPLY_ADD"
    grey.inputs[1].default_value, grey.inputs[2].default_value = 0.65, 0.15
    link(geometry.outputs["True Normal"], facing.inputs[0])
    link(facing.outputs["Value"], grey.inputs[0])
    link(grey.outputs[0], nodes["Material Output"].inputs["Surface"])
    nodes.remove(nodes["Principled BSDF"])
    return material
