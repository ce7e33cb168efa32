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
