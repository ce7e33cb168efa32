"""The default look: Blender rasterises orthographic normals and depths, which are then shaded."""

import bpy  # noqa: F401, I001  (it provides the two modules after it)
import gpu
from mathutils import Matrix
from numba import njit
import numpy as np

from hert.preprocessing.mesh import Mesh
from hert.preprocessing.views.canvas import Canvas
from hert.preprocessing.views.culling import visible_faces
from hert.preprocessing.views.shading import FRAMES_DEEP, SAMPLE, SUPERSAMPLING, shade

FEW_FACES = 10_000  # are large, and so few of them can be left out

VERTEX_SHADER = f"""
void main() {{
    seen = (camera * vec4(position, 1.0)).xyz;
    gl_Position = vec4(seen.x, -seen.y, -seen.z / {FRAMES_DEEP}.0, 1.0);  // the top row first
}}
"""
FRAGMENT_SHADER = """
void main() {
    // From the depth's slope, so that it faces the camera however the triangle is wound.
    vec3 normal = normalize(cross(dFdy(seen), dFdx(seen)));
    uint near = uint((1.0 - gl_FragCoord.z) * 65535.0);
    bytes = vec4(0.5 + 0.5 * normal.xy, vec2(near & 255u, near >> 8) / 255.0);
}
"""


class FastStudio:
    def __init__(self, device: str) -> None:
        self.canvas = Canvas(device)
        self.shader = self.canvas.run(compile_shader)
        self.culls = device == "cpu"  # a GPU draws a face sooner than we could test it

    def views(self, mesh: Mesh, size: int, cameras: np.ndarray) -> np.ndarray:
        return self.canvas.run(lambda: self.draw(mesh, size, cameras))

    def draw(self, mesh: Mesh, size: int, cameras: np.ndarray) -> np.ndarray:
        vertices = np.ascontiguousarray(mesh.vertices, np.float32)
        buffer = gpu.types.GPUVertBuf(self.shader.format_calc(), len(vertices))
        buffer.attr_fill("position", vertices)
        faces, coordinates = np.ascontiguousarray(mesh.faces, np.int32), np.ascontiguousarray(vertices.T)

        side = SUPERSAMPLING * size
        depth, colour = (
            gpu.types.GPUTexture((side, side), format=f) for f in ("DEPTH_COMPONENT32F", "RGBA8")
        )
        frame = gpu.types.GPUFrameBuffer(depth_slot=depth, color_slots=colour)
        pixels = gpu.types.Buffer("UBYTE", side * side * SAMPLE.itemsize)
        views = []
        with frame.bind():
            gpu.state.depth_test_set("LESS")
            gpu.state.depth_mask_set(True)
            self.shader.bind()
            for rotation in cameras:
                frame.clear(color=(0, 0, 0, 0), depth=1)
                seen = turned(coordinates, rotation.astype(np.float32))
                scale, centre = framing(seen, size)
                camera = np.vstack([scale * np.column_stack([rotation, -centre]), (0, 0, 0, 1)])
                self.shader.uniform_float("camera", Matrix(camera))
                shown = faces
                if self.culls and len(faces) > FEW_FACES:
                    seen *= np.float32(scale * side / 2)
                    seen += np.float32((side - 1 - scale * side * centre[:, None]) / 2)
                    shown = visible_faces(seen, faces, side)
                if len(shown):
                    corners = gpu.types.GPUIndexBuf(type="TRIS", seq=shown)
                    gpu.types.GPUBatch(type="TRIS", buf=buffer, elem=corners).draw(self.shader)
                frame.read_color(0, 0, side, side, 4, 0, "UBYTE", data=pixels)
                views.append(shade(np.frombuffer(pixels, SAMPLE).reshape(side, side)))
        return np.stack(views)


@njit(cache=True, fastmath={"contract"})
def turned(coordinates: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """rotation @ coordinates, of a shape at which BLAS is several times slower."""
    seen, x, y, z = np.empty_like(coordinates), coordinates[0], coordinates[1], coordinates[2]
    for axis in range(3):
        a, b, c = rotation[axis]
        for vertex in range(len(x)):
            seen[axis, vertex] = c * z[vertex] + (b * y[vertex] + a * x[vertex])
    return seen


def framing(seen: np.ndarray, size: int) -> tuple[float, np.ndarray]:
    """The scale and the centre that make the turned vertices fill the square from -1 to 1."""
    low, high = seen.min(1), seen.max(1)
    margin = max(size // 32, 2)  # pixels
    span = max((high - low)[:2].max(), 0.3)  # a rod seen from its end is not blown up
    return 2 * (1 - 2 * margin / size) / span, ((low + high) / 2).astype(float)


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
