import os
import re
import shutil
import subprocess
import sys

import pytest

import hert
from hert.datasets.fetch import fetch
from hert.datasets.settings import CatalogSettings
from hert.running.workers import Workers
from tests.search.small import BLOCK, BOLT, HOSTILE, SETTINGS, save_copy, save_model, truncated_stl


class KeptWorkers(Workers):
    def close(self):
        pass


@pytest.fixture(scope="session")
def kept_workers():
    workers = KeptWorkers(1)
    yield workers
    Workers.close(workers)


@pytest.fixture(scope="module", autouse=True)
def warm_worker(kept_workers):
    """One real worker for all tests in this process, since each start takes seconds."""
    with pytest.MonkeyPatch.context() as patch:
        for module in ("hert.search.indexing.indexer", "hert.search.index"):
            patch.setattr(f"{module}.Workers", lambda *_: kept_workers)
        patch.setattr(os, "environ", os.environ.copy())  # the commands set thread counts in it
        yield


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="session")
def _made():
    return []


@pytest.fixture(scope="module")
def library(warm_worker, _made, tmp_path_factory, model):
    """parts/ and index/: 18 demo parts, a bolt's copies at two sizes, an odd name and a broken file."""
    if not _made:
        root = tmp_path_factory.mktemp("library")
        parts = root / "parts"
        fetch("demo", parts, CatalogSettings(demo_parts=18, demo_classes=6))
        save_copy(parts / BOLT, parts / "copies/bolt_large.ply", scale=5)
        save_copy(parts / BOLT, parts / "copies/bolt_in_metres.glb", scale=0.001, seed=1)
        (parts / BLOCK).rename(parts / HOSTILE)
        (parts / "broken.stl").write_bytes(truncated_stl())
        hert.build_index(parts, root / "index", model=model, settings=SETTINGS).close()
        _made.append(root)
    return _made[0]


@pytest.fixture(scope="module")
def index(library):
    with hert.open_index(library / "index") as opened:
        yield opened


@pytest.fixture
def moved(library, tmp_path):
    """A copy of the library that the test may change."""
    return shutil.copytree(library, tmp_path / "moved")


@pytest.fixture(scope="module")
def server(library):
    """The address of a real `hert serve`, which takes uploads of up to 1 MB."""
    command = [
        "serve",
        library / "index",
        "--port",
        "0",
        "--max-upload",
        "1",
        "--allow-host",
        "Parts.example",
    ]
    with subprocess.Popen(
        [sys.executable, "-m", "hert", *command, "--threads", "2"], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield re.search(r"http://\S+", process.stdout.readline())[0]
        finally:
            process.terminate()
