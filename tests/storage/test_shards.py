import errno

import h5py
import numpy as np
import pytest

from hert.errors import HertError
from hert.storage import shards
from hert.storage.atomic import atomic
from hert.storage.rows import Rows
from hert.storage.shards import update_shard


@pytest.fixture
def update(tmp_path):
    """Updates tmp_path/shard.h5, and returns the ids whose rows had to be made."""

    def run(keys, fail_at=None):
        made = []

        def make(ids):
            for id in ids:
                if id == fail_at:
                    raise OSError(errno.ENOSPC, "No space left on device")
                made.append(id)
                yield "no good" if id == "bad" else {"grid": np.full((2, 3), ord(keys[id]), np.uint8)}

        update_shard(tmp_path / "shard.h5", keys, make, tmp_path / "journal", "test")
        return made

    return run


def test_rows_are_reused_by_key_and_rejections_are_tried_again(update, tmp_path):
    update({"a": "1", "b": "2", "gone": "3", "bad": "4"})
    assert update({"renamed": "1", "b": "5", "bad": "4"}) == ["b", "bad"]
    with Rows([tmp_path / "shard.h5"]) as rows:
        assert (rows.ids, rows.rejected) == (["b", "renamed"], {"bad": "no good"})
        assert rows.read("grid", rows.ids)[:, 0, 0].tolist() == [ord("5"), ord("1")]
    with h5py.File(tmp_path / "shard.h5") as plain:
        assert plain["arrays/grid"][:, 0, 0].tolist() == [ord("5"), ord("1")]


def test_copies_are_made_once(update, tmp_path):
    assert update({"a": "1", "copy": "1", "bad copy": "2", "bad": "2"}) == ["copy", "bad"]
    with Rows([tmp_path / "shard.h5"]) as rows:
        assert (rows.ids, list(rows.rejected)) == (["a", "copy"], ["bad", "bad copy"])


def test_a_failed_update_keeps_the_old_shard_and_its_own_finished_rows(update, tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SECONDS_BETWEEN_SAVES", 0)
    keys = {"a": "1", "b": "2", "c": "3"}
    update(keys)
    unbroken = (tmp_path / "shard.h5").read_bytes()
    update({"a": "1"})
    old = (tmp_path / "shard.h5").read_bytes()

    with pytest.raises(OSError, match="No space"):
        update(keys, fail_at="c")
    assert (tmp_path / "shard.h5").read_bytes() == old
    assert update(keys) == ["c"]
    assert (tmp_path / "shard.h5").read_bytes() == unbroken


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-1], lambda b: b[:600] + b"\xff" * 8 + b[608:], lambda b: b""]
)
def test_no_row_is_taken_from_a_damaged_shard(update, tmp_path, damage):
    update({"a": "1"})
    (tmp_path / "shard.h5").write_bytes(damage((tmp_path / "shard.h5").read_bytes()))
    assert update({"a": "1"}) == ["a"]


def test_an_empty_shard_opens_and_a_newer_one_is_refused_by_name(update, tmp_path):
    update({})
    with Rows([tmp_path / "shard.h5"]) as rows:
        assert rows.ids == []
    with h5py.File(tmp_path / "shard.h5", "r+") as file:
        file.attrs["format_version"] = 2
    with pytest.raises(HertError, match=r"shard\.h5 has format version 2"):
        Rows([tmp_path / "shard.h5"])


def test_an_interrupted_write_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), atomic(tmp_path / "result") as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())
