"""The pieces of the server that a small index does not bring to their limits."""

import numpy as np
import trimesh

from hert.preprocessing.mesh import Mesh
from hert.search.web import memory, triangles


def test_a_large_surface_keeps_its_shape_and_its_few_marks(monkeypatch):
    monkeypatch.setattr(triangles, "MOST_TRIANGLES", 3000)
    ball = trimesh.creation.icosphere(5, radius=40)
    mesh, marks = Mesh(np.array(ball.vertices) + 1000, np.array(ball.faces)), np.zeros(len(ball.faces), "u1")
    marks[:3] = 2
    fewer, their_marks = triangles.simplified(mesh, marks)
    assert 1000 < len(fewer.faces) <= 3000 and abs(fewer.area / mesh.area - 1) < 0.02
    assert np.array_equal(fewer.vertices[fewer.faces[their_marks == 2]], mesh.vertices[mesh.faces[:3]])
    assert len(triangles.simplified(mesh, marks + 1)[0].faces) <= 3000

    drawing = triangles.drawing_of(mesh, "z")
    assert drawing.headers["Hert-Triangles"] == "20480" and len(drawing.content) <= 3000 * 36


def test_a_heap_of_loose_triangles_is_brought_under_the_limit_too(monkeypatch):
    monkeypatch.setattr(triangles, "MOST_TRIANGLES", 1000)
    heap = Mesh(np.random.default_rng(0).random((15_000, 3)), np.arange(15_000).reshape(-1, 3))
    assert 0 < len(triangles.simplified(heap, np.zeros(5000, "u1"))[0].faces) <= 1000


def test_memory_forgets_the_least_used_when_full_and_all_in_time(monkeypatch):
    monkeypatch.setattr(memory, "MOST_BYTES", 2500)
    kept = memory.Memory()
    for key in "abc":
        kept.keep(key, bytes(1000))
        kept.recall("a")
    kept.keep("too large", bytes(3000))
    assert [key for key in ("a", "b", "c", "too large") if kept.recall(key)] == ["a", "c"]

    monkeypatch.setattr(memory, "SECONDS", 0)
    (brief := memory.Memory()).keep("a", b"a")
    assert brief.recall("a") is None
