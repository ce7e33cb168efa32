import errno
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from hert.errors import HertError
from hert.preprocessing.mesh import MachineError, MeshError
from hert.running import workers as module
from hert.running.cancelling import Cancelled, cancelled_by
from hert.running.workers import Failure, Workers, isolated_map, results_or_causes


@pytest.mark.slow
def test_a_refusal_an_error_a_crash_and_an_endless_loop_each_cost_one_item():
    def work(item):
        if item == "refuse":
            raise MeshError("no faces")
        if item == "crash":
            os._exit(9)
        while item == "loop":
            pass
        return 1 / item

    assert list(isolated_map(work, [1, "refuse", 0, "crash", "loop", 2], workers=2, timeout=1)) == [
        1,
        Failure("no faces"),
        Failure("ZeroDivisionError: division by zero"),
        Failure("crashed the worker process twice (exit status 9)"),
        Failure("not finished after 1 s"),
        0.5,
    ]


@pytest.mark.parametrize(
    ("fault", "named"),
    [
        (MachineError("no Mesa"), "no Mesa"),
        (MemoryError(), "MemoryError"),
        (OSError(errno.ENOSPC, "No space left on device"), "No space left"),
        (ImportError("libGL.so.1"), "libGL"),
        (signal.SIGKILL, "lack of memory"),
        (signal.SIGTERM, "SIGTERM"),
        ("stall", "stood still"),
    ],
)
def test_a_fault_of_the_machine_is_named_as_such(fault, named):
    def work(item):
        if isinstance(item, Exception):
            raise item
        if isinstance(item, signal.Signals):
            os.kill(os.getpid(), item)
        return time.sleep(600) if item == "stall" else item

    failure, after = isolated_map(work, [fault, "sound"], timeout=1.5)
    assert failure.of_machine
    assert "this machine" in failure.cause
    assert named in failure.cause
    assert after == "sound"


def test_a_worker_killed_once_costs_nothing():
    with Workers() as workers:
        os.kill(first := workers.call(lambda _: os.getpid(), None), signal.SIGKILL)
        assert workers.call(lambda _: os.getppid() if os.getpid() != first else 0, None) == os.getpid()


@pytest.mark.parametrize(("crashes_on", "of_machine"), [("bad.off", False), ("*.off", True)])
def test_a_crash_is_the_files_fault_only_if_a_sound_mesh_passes(crashes_on, of_machine):
    def work(path):
        return os.abort() if path.match(crashes_on) else path.read_bytes()

    (failure,) = isolated_map(work, [Path("bad.off")])
    assert failure.of_machine == of_machine
    assert "SIGABRT" in failure.cause


def test_faults_of_the_machine_are_raised_after_the_other_results_or_once_they_repeat():
    killed, seen = Failure("killed", of_machine=True), []
    with pytest.raises(HertError, match="a: killed"):
        seen += results_or_causes("abc", [killed, Failure("no faces"), 1])
    assert seen == ["killed", "no faces", 1]

    results = iter([killed] * 10)
    with pytest.raises(HertError):
        list(results_or_causes("abcdefghij", results))
    assert len(list(results)) == 7


def test_closing_ends_a_running_call_and_a_waiting_one_and_says_so(tmp_path):
    def work(mark):
        mark.touch()
        time.sleep(600)

    with ThreadPoolExecutor(2) as threads, Workers() as workers:
        calls = [threads.submit(workers.call, work, tmp_path / "started") for _ in range(2)]
        while not (tmp_path / "started").exists():
            time.sleep(0.01)
        workers.close()
        for call in calls:
            assert call.result(timeout=5) == Failure("hert was stopped before it had finished", True)


@pytest.mark.parametrize(("seconds", "is_kept"), [(0.3, True), (600, False)])
def test_a_cancelled_call_costs_its_worker_only_if_it_goes_on_for_long(seconds, is_kept):
    with Workers() as workers:
        first, gone = workers.call(lambda _: os.getpid(), None), threading.Event()
        threading.Timer(0.1, gone.set).start()
        with cancelled_by(gone):
            for _running_then_new in range(2):
                with pytest.raises(Cancelled):
                    workers.call(time.sleep, seconds)
        assert (workers.call(lambda _: os.getpid(), None) == first) == is_kept


def test_a_crash_on_another_kind_of_item_is_the_machines_fault_if_the_sound_one_fails_too():
    with Workers() as workers:
        assert workers.call(lambda number: 1 / number, 0, sound=1) == Failure(
            "ZeroDivisionError: division by zero"
        )
        assert workers.call(lambda number: number / 0, 0, sound=1).of_machine


def test_an_item_goes_to_the_worker_that_has_had_its_kind_and_what_it_prints_does_no_harm():
    def work(_):
        time.sleep(0.3)
        return os.write(1, b"chatter") and os.getpid()

    with Workers(2) as workers:
        first = list(workers.map(work, ["text", 1]))
        assert [workers.call(work, item) for item in ("more", 2)] == first
    assert len(set(first)) == 2


def test_a_worker_is_kept_and_has_one_thread():
    with Workers(2) as workers:
        first, second = (
            workers.call(lambda key: (os.getpid(), os.environ[key]), "OMP_NUM_THREADS") for _ in "ab"
        )
    assert first == second == (first[0], "1")


@pytest.mark.slow
def test_a_worker_finds_blender_when_its_parent_has_imported_it_and_leaves_no_folder(tmp_path, monkeypatch):
    import bpy

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (folder,) = isolated_map(lambda name: __import__(name).app.tempdir, ["bpy"])
    assert Path(folder).is_relative_to(tmp_path)
    assert folder != bpy.app.tempdir
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("ending", ["pass", "os.kill(os.getpid(), 9)"])
def test_a_program_that_never_closes_its_workers_leaves_nothing(ending, tmp_path):
    script = (
        "import os; from hert.running.workers import Workers; workers = Workers();"
        f"print(workers.call(lambda _: os.getpid(), None), flush=True); {ending}"
    )
    env = os.environ | {"TMPDIR": str(tmp_path)}
    # The worker shares the pipe of standard error, so this returns only once it has ended.
    worker = int(subprocess.run([sys.executable, "-c", script], env=env, capture_output=True).stdout)
    assert worker != os.getpid()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("least_life", "processes"), [(module.LEAST_LIFE, 1), (0, 2)])
def test_a_worker_that_has_grown_is_replaced_once_it_has_repaid_its_start(least_life, processes, monkeypatch):
    def leak(size):
        sys.leaked = b"x" * size
        return os.getpid()

    monkeypatch.setattr(module, "LEAST_LIFE", least_life)
    assert len(set(isolated_map(leak, [0, 200_000_000, 0]))) == processes
