import os
import time

import pytest

from hert.preprocessing.mesh import MeshError
from hert.running.workers import Failure, Workers, isolated_map


def test_a_refusal_an_error_a_crash_and_a_hang_each_cost_one_item():
    def work(item):
        if item == "refuse":
            raise MeshError("no faces")
        if item == "crash":
            os._exit(9)
        return time.sleep(600) if item == "hang" else 1 / item

    assert list(isolated_map(work, [1, "refuse", 0, "crash", "hang", 2], workers=2, timeout=5)) == [
        1,
        Failure("no faces"),
        Failure("ZeroDivisionError: division by zero"),
        Failure("crashed the worker process twice"),
        Failure("not finished after 5 s"),
        0.5,
    ]


def test_a_worker_is_kept_and_has_one_thread():
    with Workers(2) as workers:
        first, second = (
            workers.call(lambda key: (os.getpid(), os.environ[key]), "OMP_NUM_THREADS") for _ in "ab"
        )
    assert first == second == (first[0], "1")


def test_a_missing_library_is_not_blamed_on_the_mesh():
    with pytest.raises(ImportError):
        list(isolated_map(__import__, ["no_such_library"]))


def test_a_worker_finds_blender_when_its_parent_has_imported_it():
    import bpy

    assert list(isolated_map(lambda name: __import__(name).app.version_string, ["bpy"])) == [
        bpy.app.version_string
    ]


def test_a_worker_outlives_a_large_mesh():
    def work(size):
        held = b"x" * size
        time.sleep(1.1 * bool(held))  # loky looks for leaks once a second
        return os.getpid()

    assert len(set(isolated_map(work, [0, 400_000_000, 0]))) == 1
