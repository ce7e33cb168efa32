"""The default look: Blender rasterises orthographic normals and depths, which are then shaded."""

import bpy  # noqa: F401, I001  (it provides the two modules after it)
import gpu
from mathutils import Matrix
import numpy as np

from hert.preprocessing.mesh import Mesh
from hert.preprocessing.views.cameras import framing
from hert.preprocessing.views.canvas import Canvas
from hert.preprocessing.views.culling import draw_visible
from hert.preprocessing.views.shading import FRAMES_DEEP, SAMPLE, SUPERSAMPLING, shade

FEW_FACES = 1000  # up to this many, drawing them all is quicker than culling

VERTEX_SHADER = f"""
void main() {{
    seen = (camera * vec4(position, 1.0)).xyz;
    gl_Position = vec4(seen.x, -seen.y, -seen.z / {FRAMES_DEEP}.0, 1.0);  // the top row first
}}
"""
FRAGMENT_SHADER = """
void main() {
    // The normal comes from the depth's slope, so that it faces the camera however the triangle is wound.
    vec3 normal = normalize(cross(dFdy(seen), dFdx(seen)));
    uint near = uint((1.0 - gl_FragCoord.z) * 65535.0);
    bytes = vec4(0.5 + 0.5 * normal.xy, vec2(near & 255u, near >> 8) / 255.0);
}
"""


class FastStudio:
    def __init__(self, device: str) -> None:
        self.canvas = Canvas(device)
        self.shader = self.canvas.run(compile_shader)
        self.culls = device == "cpu"  # a GPU draws a face faster than we could test it

    def views(self, mesh: Mesh, size: int, cameras: np.ndarray) -> np.ndarray:
        return self.canvas.run(lambda: self.draw(mesh, size, cameras))

    def draw(self, mesh: Mesh, size: int, cameras: np.ndarray) -> np.ndarray:
        vertices, faces = (
            np.ascontiguousarray(mesh.vertices, np.float32),
            np.ascontiguousarray(mesh.faces, np.int32),
        )
        buffer = gpu.types.GPUVertBuf(self.shader.format_calc(), len(vertices))
        buffer.attr_fill("position", vertices)
        coordinates = np.ascontiguousarray(vertices.T)

        side = SUPERSAMPLING * size
        depth, colour = (
            gpu.types.GPUTexture((side, side), format=f) for f in ("DEPTH_COMPONENT32F", "RGBA8")
        )
        frame = gpu.types.GPUFrameBuffer(depth_slot=depth, color_slots=colour)
        pixels = gpu.types.Buffer("UBYTE", side * side * SAMPLE.itemsize)

        def add(chosen: np.ndarray) -> np.ndarray:
            if len(chosen):
                corners = gpu.types.GPUIndexBuf(type="TRIS", seq=chosen.view(np.int32))
                gpu.types.GPUBatch(type="TRIS", buf=buffer, elem=corners).draw(self.shader)
            frame.read_color(0, 0, side, side, 4, 0, "UBYTE", data=pixels)
            return np.frombuffer(pixels, SAMPLE).reshape(side, side)

        views, culls = [], self.culls and len(faces) > FEW_FACES
        with frame.bind():
            gpu.state.depth_test_set("LESS")
            gpu.state.depth_mask_set(True)
            self.shader.bind()
            for rotation in cameras:
                frame.clear(color=(0, 0, 0, 0), depth=1)
                camera, seen = framing(coordinates, rotation, size)
                self.shader.uniform_float("camera", Matrix(camera))
                views.append(shade(draw_visible(add, seen, faces, side) if culls else add(faces)))
        return np.stack(views)


def compile_shader() -> gpu.types.GPUShader:
    passed = gpu.types.GPUStageInterfaceInfo("passed")
    passed.no_perspective("VEC3", "seen")
    info = gpu.types.GPUShaderCreateInfo()
    info.push_constant("MAT4", "camera")
    info.vertex_in(0, "VEC3", "position")
    info.vertex_out(passed)
    info.fragment_out(0, "VEC4", "bytes")
    info.vertex_source(VERTEX_SHADER)
    info.fragment_source(FRAGMENT_SHADER)
    return gpu.shader.create_from_info(info)
