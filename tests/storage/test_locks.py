import subprocess
import sys
import threading

import pytest

from hert.storage.locks import share_lock, try_lock, wait_for_lock


@pytest.fixture
def path(tmp_path):
    (tmp_path / "lock").touch(0o444)
    return tmp_path / "lock"


def test_sharers_keep_out_a_sole_holder_until_the_last_has_closed(path):
    with path.open() as first, path.open() as second, path.open() as sole:
        share_lock(first)
        share_lock(second)
        waiting = threading.Thread(target=wait_for_lock, args=[sole])
        waiting.start()
        first.close()
        waiting.join(0.2)
        assert waiting.is_alive()

        second.close()
        waiting.join()
        with path.open() as late:
            assert not try_lock(late)


def test_a_killed_holder_frees_the_lock(path):
    script = "import sys; from hert.storage.locks import *; print(try_lock(f := open(sys.argv[1]))); input()"
    command = [sys.executable, "-uc", script, path]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder,
        path.open() as file,
    ):
        assert holder.stdout.readline().strip() == b"True"
        assert not try_lock(file)
        holder.kill()
        holder.wait()
        assert try_lock(file)
