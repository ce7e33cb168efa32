import os
import time

from hert.storage import digests
from hert.storage.digests import Digests


def test_a_change_that_keeps_size_and_mtime_is_seen_through_the_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(digests, "SETTLED_NS", 0)
    (folder := tmp_path / "raw").mkdir()
    found = []
    for content in ("one", "two", "one"):
        time.sleep(0.02)
        (folder / "mesh.off").write_text(content)
        os.utime(folder / "mesh.off", (1e9, 1e9))
        cache = Digests(tmp_path / "cache.json")
        found.append(cache.of(folder))
        cache.save()
    assert (tmp_path / "cache.json").exists()
    assert found[0] == found[2] != found[1]


def test_hashes_are_kept_although_the_run_never_ends(tmp_path, monkeypatch):
    monkeypatch.setattr(digests, "SETTLED_NS", -(10**9))
    monkeypatch.setattr(digests, "SECONDS_BETWEEN_SAVES", 0)
    (mesh := tmp_path / "mesh.off").write_text("one")
    first = Digests(tmp_path / "cache.json").of(mesh)
    monkeypatch.delattr(digests, "file_hash")
    assert Digests(tmp_path / "cache.json").of(mesh) == first


def test_the_files_that_a_mesh_refers_to_are_looked_up_only_after_a_change(tmp_path, monkeypatch):
    (mesh := tmp_path / "assembly.step").write_text("part.step")
    asked = []
    monkeypatch.setattr(digests, "companions", lambda path: asked.append(path) or [tmp_path / "part.step"])
    cache = Digests(tmp_path / "cache.json")
    without = cache.of_mesh(mesh)
    assert (cache.of_mesh(mesh), len(asked)) == (without, 1)
    (tmp_path / "part.step").write_text("a part")
    assert cache.of_mesh(mesh) != without
    assert len(asked) == 2
