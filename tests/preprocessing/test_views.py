import os
import re
import subprocess
import sys

import numpy as np
import pytest
import trimesh
from PIL import Image
from scipy.spatial.transform import Rotation

from hert.preprocessing.mesh import Mesh, MeshError
from hert.preprocessing.pose import normalise
from hert.preprocessing.reading import read_mesh
from hert.preprocessing.settings import PreprocessSettings
from hert.preprocessing.views import check_views, culling, fast, render_views
from hert.preprocessing.views.canvas import Canvas

LOOKS = [PreprocessSettings(size=64), PreprocessSettings("authors", size=48, samples=4)]
SQUARE = np.array([[0.0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]])


def views_of(vertices, faces, settings=LOOKS[0]):
    return render_views(normalise(Mesh(np.asarray(vertices), np.asarray(faces)), "z"), settings).astype(int)


def test_a_cone_stands_upright_and_fills_its_frame():
    cone = trimesh.creation.cone(0.3, 1)
    views = views_of(cone.vertices, cone.faces)
    assert views.shape == (12, 64, 64)
    widths = (views < 255).sum(2)
    assert (widths[:, 12] < widths[:, 44] / 2).all()
    assert ((widths > 0).sum(1) >= 57).all()


def test_views_are_not_mirrored_and_near_faces_hide_far_ones():
    wall = trimesh.creation.box(bounds=[[-1, 0, 0], [1, 0.1, 2]])
    tower = trimesh.creation.box(bounds=[[0.8, 0, 2], [1, 0.1, 3]])
    knob = trimesh.creation.icosphere(1, 0.3).apply_translation([0, -0.3, 1])
    mesh = wall + tower + knob
    views = views_of(mesh.vertices, mesh.faces)
    front, back = views[0], views[6]
    assert np.flatnonzero(front[8] < 255).min() > 32 > np.flatnonzero(back[8] < 255).max()
    assert np.ptp(front[36:54, 24:40]) > 30
    assert np.ptp(back[36:54, 24:40]) <= 1


@pytest.mark.parametrize("settings", LOOKS, ids=lambda settings: settings.look)
def test_inverted_and_doubled_faces_look_like_plain_ones(settings):
    box = trimesh.creation.box([1, 0.6, 0.4])
    plain = views_of(box.vertices, box.faces, settings)
    inverted = views_of(box.vertices, box.faces[:, ::-1], settings)
    twice = box + box.subdivide()
    doubled = views_of(twice.vertices, twice.faces, settings)
    assert np.abs(inverted - plain).mean() < 0.5
    assert np.abs(doubled - plain).mean() < 1.5


@pytest.mark.parametrize("order", [[0, 1, 2], [0, 2, 1], [2, 0, 1]])
def test_a_flat_mesh_is_seen_from_both_sides(order):
    views = views_of(SQUARE[:, order], [[0, 1, 2], [0, 2, 3]])
    cover = (views < 255).mean((1, 2))
    assert cover[[1, 4, 7, 10]].min() > 0.1


@pytest.mark.parametrize("settings", LOOKS, ids=lambda settings: settings.look)
def test_specks_far_apart_are_refused_as_blank(settings):
    with pytest.raises(MeshError, match="blank"):
        views_of(np.concatenate([SQUARE, SQUARE + 1e5]), [[0, 1, 2], [4, 5, 6]], settings)


def test_a_view_that_touches_its_frame_is_refused():
    views = np.full((12, 32, 32), 255, np.uint8)
    views[:, 8:24, 8:24] = 100
    check_views(views)
    views[5, 10, 24:] = 100
    with pytest.raises(MeshError, match="cropped"):
        check_views(views)


@pytest.mark.parametrize("size", [32, 33, 47, 225])
def test_every_size_leaves_a_margin(size):
    box = trimesh.creation.box()
    assert views_of(box.vertices, box.faces, PreprocessSettings(size=size)).shape == (12, size, size)


def test_an_error_while_drawing_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        Canvas("cpu").run(lambda: 1 / 0)


def test_a_process_renders_in_silence_without_a_display_and_then_ends():
    script = """
import numpy as np
from hert.preprocessing.mesh import Mesh
from hert.preprocessing.settings import PreprocessSettings
from hert.preprocessing.views import render_views
for look in ("fast", "authors"):
    render_views(Mesh(np.eye(3) - 0.5, np.array([[0, 1, 2]])), PreprocessSettings(look, 32, 1))
"""
    headless = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, env=headless, timeout=120)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


DRAW = """
import numpy as np
from hert.preprocessing.mesh import Mesh
from hert.preprocessing.settings import PreprocessSettings
from hert.preprocessing.views import canvas, render_views
{before}
render_views(Mesh(np.eye(3) - 0.5, np.array([[0, 1, 2]])), PreprocessSettings(size=32))
"""


def run_python(script, **variables):
    command, environment = [sys.executable, "-c", script], os.environ | variables
    return subprocess.run(command, capture_output=True, text=True, env=environment, timeout=120)


@pytest.mark.slow
def test_a_process_that_ends_abruptly_leaves_no_folder_behind(tmp_path):
    done = run_python(DRAW.format(before="import os") + "os._exit(0)", TMPDIR=str(tmp_path))
    assert (done.returncode, list(tmp_path.iterdir())) == (0, [])


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="EGL is used on Linux only")
def test_a_missing_mesa_is_named_as_a_fault_of_the_machine(tmp_path):
    script = DRAW.format(before="canvas.MESA_FILES.clear()")
    done = run_python(script, __EGL_VENDOR_LIBRARY_FILENAMES=str(tmp_path / "none.json"))
    assert done.returncode == 1
    assert re.search("MachineError: .*no working driver.*libegl-mesa0", done.stderr)


@pytest.mark.parametrize(("package", "module"), [("bpy", "views"), ("open3d", "voxels")])
def test_a_missing_system_library_is_named(package, module, tmp_path):
    (tmp_path / f"{package}.py").write_text("raise ImportError('libGL.so.1: cannot open shared object file')")
    done = run_python(
        f"import sys; sys.path.insert(0, {str(tmp_path)!r}); import hert.preprocessing.{module}"
    )
    assert re.search(r"MachineError: .*libGL\.so\.1.*make install", done.stderr)


def test_the_authors_look_is_close_to_their_own_renders(shared_data):
    folder = shared_data / "authors-chair"
    mesh = normalise(read_mesh(folder / "chair_0010.ply"), "z")
    ours = render_views(mesh, PreprocessSettings("authors", size=64, samples=4)).astype(int)
    files = (folder / f"image/chair_0010_{index}.png" for index in range(0, 24, 2))
    theirs = np.stack([Image.open(file).convert("L").reduce(4) for file in files])
    assert np.abs(ours - theirs).mean() < 4
    assert np.abs(ours - theirs).mean() < np.abs(np.roll(ours, 1, 0) - theirs).mean() - 1


def crumpled(seed):
    """Specks, slivers and large faces, through and behind one another."""
    random = np.random.default_rng(seed)
    ball = trimesh.creation.icosphere(5)
    ball.vertices += random.normal(0, 0.003, ball.vertices.shape)
    rod = trimesh.creation.cylinder(0.1, 3, sections=300)
    mesh = ball + ball.copy().apply_scale(0.99) + rod + trimesh.creation.box([3, 1, 0.1])
    return normalise(Mesh(Rotation.random(rng=seed).apply(mesh.vertices), np.array(mesh.faces)), "z")


@pytest.mark.parametrize("winding", ["outwards", "inwards", "mixed"])
@pytest.mark.parametrize("size", [32, 65, 224])
def test_culling_changes_no_pixel(size, winding, monkeypatch):
    mesh, drawn = crumpled(size), []
    flipped = {"outwards": slice(0), "inwards": slice(None), "mixed": slice(None, None, 2)}[winding]
    mesh.faces[flipped] = mesh.faces[flipped, ::-1].copy()

    def counted(draw, *rest):
        return culling.draw_visible(lambda faces: drawn.append(len(faces)) or draw(faces), *rest)

    monkeypatch.setattr(fast, "draw_visible", counted)
    culled = render_views(mesh, PreprocessSettings(size=size))
    monkeypatch.setattr(fast, "FEW_FACES", len(mesh.faces))
    np.testing.assert_array_equal(culled, render_views(mesh, PreprocessSettings(size=size)))
    assert 0 < sum(drawn) < 12 * len(mesh.faces) * (0.7 if winding == "outwards" else 1)
