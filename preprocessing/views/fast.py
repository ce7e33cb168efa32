"""The default look: orthographic views on white, shaded by the surface's angle alone."""

import bpy  # noqa: F401, I001  (it provides the two modules after it)
import gpu
from mathutils import Matrix
import numpy as np
from PIL import Image

from hert.preprocessing.mesh import Mesh
from hert.preprocessing.views.cameras import RING
from hert.preprocessing.views.canvas import Canvas

FILL = 0.94  # of the frame's side
SUPERSAMPLING = 2  # samples along each side of a pixel

VERTEX_SHADER = """
void main() {
    seen = (camera * vec4(position, 1.0)).xyz;
    gl_Position = vec4(seen.x, -seen.y, -0.1 * seen.z, 1.0);  // the top row first
}
"""
FRAGMENT_SHADER = """
void main() {
    // From the depth's slope, so that it faces the camera however the triangle is wound.
    vec3 normal = normalize(cross(dFdy(seen), dFdx(seen)));
    grey = vec4(0.15 + 0.65 * max(dot(normal, normalize(vec3(-0.4, 0.5, 0.8))), 0.0));
}
"""


class FastStudio:
    def __init__(self, device: str) -> None:
        self.canvas = Canvas(device)
        self.shader = self.canvas.run(compile_shader)

    def views(self, mesh: Mesh, size: int) -> np.ndarray:
        return self.canvas.run(lambda: self.draw(mesh, size))

    def draw(self, mesh: Mesh, size: int) -> np.ndarray:
        vertices = np.ascontiguousarray(mesh.vertices, np.float32)
        buffer = gpu.types.GPUVertBuf(self.shader.format_calc(), len(vertices))
        buffer.attr_fill("position", vertices)
        faces = gpu.types.GPUIndexBuf(type="TRIS", seq=np.ascontiguousarray(mesh.faces, np.int32))
        batch = gpu.types.GPUBatch(type="TRIS", buf=buffer, elem=faces)

        side = SUPERSAMPLING * size
        depth, colour = (gpu.types.GPUTexture((side, side), format=f) for f in ("DEPTH_COMPONENT32F", "R8"))
        frame = gpu.types.GPUFrameBuffer(depth_slot=depth, color_slots=colour)
        pixels = gpu.types.Buffer("UBYTE", side * side)
        views = []
        with frame.bind():
            gpu.state.depth_test_set("LESS")
            gpu.state.depth_mask_set(True)
            self.shader.bind()
            for rotation in RING:
                frame.clear(color=(1, 1, 1, 1), depth=1)
                self.shader.uniform_float("camera", Matrix(framing(vertices, rotation)))
                batch.draw(self.shader)
                frame.read_color(0, 0, side, side, 1, 0, "UBYTE", data=pixels)
                views.append(Image.frombytes("L", (side, side), bytes(pixels)).reduce(SUPERSAMPLING))
        return np.stack(views)


def framing(vertices: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """The 4 x 4 map that turns the mesh, centres it and makes it fill the square from -1 to 1."""
    seen = rotation.astype(np.float32) @ vertices.T
    low, high = seen.min(1), seen.max(1)
    scale = 2 * FILL / max((high - low)[:2].max(), 0.3)
    camera = np.eye(4)
    camera[:3] = scale * np.column_stack([rotation, -(low + high) / 2])
    return camera


def compile_shader() -> gpu.types.GPUShader:
    passed = gpu.types.GPUStageInterfaceInfo("passed")
    passed.no_perspective("VEC3", "seen")
    info = gpu.types.GPUShaderCreateInfo()
    info.push_constant("MAT4", "camera")
    info.vertex_in(0, "VEC3", "position")
    info.vertex_out(passed)
    info.fragment_out(0, "VEC4", "grey")
    info.vertex_source(VERTEX_SHADER)
    info.fragment_source(FRAGMENT_SHADER)
    return gpu.shader.create_from_info(info)
