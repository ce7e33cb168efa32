"""The backbones as an index runs them."""

import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from hert.backbones import frozen, hub
from hert.backbones.embedding import embed, load_backbone
from hert.backbones.foundation import conversion
from hert.backbones.frozen import Batched, load_frozen
from hert.backbones.hub import hash_weights
from hert.backbones.settings import BackboneSettings, FoundationSettings
from hert.compute import Compute
from hert.errors import HertError
from tests.search.small import save_model

CPU = Compute.choose("cpu")


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HERT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def small(tmp_path):
    return FoundationSettings(save_model(tmp_path / "model"), size=56)


def views(size=56):
    """Shaded discs on white."""
    rows, columns = np.indices((size, size)) / size
    discs = [np.hypot(rows - 0.5, columns - 0.3 - view / 30) < 0.1 + view / 70 for view in range(12)]
    return np.where(discs, 40 + 120 * rows + 200 * (columns % 0.15), 255).astype(np.uint8)


def quick(settings, gpu=False):
    return load_frozen("foundation", BackboneSettings(foundation=settings), hash_weights(settings.model), gpu)


def by_torch(name, settings, row):
    return next(embed(load_backbone(name, settings, None, CPU), [row], CPU))


def gap(settings, seen):
    ours, exact = quick(settings)(seen), by_torch("foundation", BackboneSettings(foundation=settings), seen)
    return np.linalg.norm(ours - exact) / np.linalg.norm(exact)


@pytest.mark.parametrize(
    "changed", [{}, {"background": "keep"}, {"views": (3,)}, {"size": 42}, {"size": 112}]
)
def test_eight_bits_give_the_features_of_torch(small, changed):
    assert gap(replace(small, **{"size": 56} | changed), views()) < 0.05


@pytest.mark.slow
def test_they_do_with_the_published_weights_too():
    assert gap(FoundationSettings(views=(1, 7, 10), size=182), views(224)) < 0.16  # a cosine of 0.987


def test_geometry_is_as_torch_gives_it():
    descriptor, settings = np.arange(768, dtype=np.float32), BackboneSettings()
    ours = load_frozen("geometry", settings, "", False)(descriptor)
    np.testing.assert_allclose(ours, by_torch("geometry", settings, descriptor), rtol=1e-6)


def test_a_converted_model_runs_without_torch_and_without_telemetry(small):
    quick(small)
    script = (
        "import os, sys, numpy; from hert.backbones import frozen, settings as s;"
        f"foundation = s.BackboneSettings(foundation=s.FoundationSettings({small.model!r}, size=56));"
        f"embed = frozen.load_frozen('foundation', foundation, '{hash_weights(small.model)}', False);"
        "embed(numpy.zeros((12, 56, 56), 'u1')); assert not {'torch', 'onnx'} & sys.modules.keys();"
        "os.system('echo $ORT_DISABLE_TELEMETRY')"
    )
    assert (
        subprocess.check_output(["env", "-u", "ORT_DISABLE_TELEMETRY", sys.executable, "-c", script])
        == b"1\n"
    )


@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], lambda data: b"", "a flipped bit"])
def test_a_damaged_conversion_is_made_again(small, cache, damage):
    before = quick(small)(views())
    (file,) = cache.rglob("*.npz")
    data = bytearray(file.read_bytes())
    data[len(data) // 4] ^= 1
    file.write_bytes(damage(data) if callable(damage) else data)
    np.testing.assert_array_equal(quick(small)(views()), before)
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(conversion, "convert")
        quick(small)


def test_a_cache_that_cannot_be_written_costs_only_time(small, cache, caplog, monkeypatch):
    cache.write_text("a file, so that no folder can be made here")
    monkeypatch.setattr(hub, "QUICKLY_HASHED", 0)
    assert gap(small, views()) < 0.05
    assert "HERT_CACHE" in caplog.text


def test_conversions_at_the_same_time_leave_one_file(small, cache):
    with ThreadPoolExecutor(4) as threads:
        vectors = list(threads.map(lambda _: quick(small)(views()), range(4)))
    assert np.ptp(vectors, axis=0).max() == 0
    assert len(list((cache / "models").iterdir())) == 1


def test_other_weights_are_refused_though_the_right_ones_were_converted(small):
    weights, before = hash_weights(small.model), quick(small)(views())
    save_model(Path(small.model), seed=1)
    with pytest.raises(HertError, match="not those that the index was made with"):
        load_frozen("foundation", BackboneSettings(foundation=small), weights, False)
    assert not np.allclose(quick(small)(views()), before)


def test_large_weights_are_hashed_once(small, monkeypatch):
    monkeypatch.setattr(hub, "QUICKLY_HASHED", 0)
    monkeypatch.setattr("hert.storage.digests.SETTLED_NS", -1)
    weights = hash_weights(small.model)
    monkeypatch.delattr("hashlib.file_digest")
    assert hash_weights(small.model) == weights


@pytest.mark.parametrize("views", [0, 13, (), (12,), (-1, 2), True])
def test_views_that_do_not_exist_are_refused(views):
    with pytest.raises(HertError, match=r"foundation\.views"):
        FoundationSettings(views=views)


@pytest.mark.parametrize("cards", [[0], []])
def test_a_gpu_takes_batches_through_torch_if_its_card_is_usable(small, monkeypatch, cards):
    asked = []
    monkeypatch.setattr(frozen, "GPU_TOOLS", [sys.executable])
    monkeypatch.setattr("hert.running.gpus.usable_cards", lambda: cards)
    monkeypatch.setattr(Compute, "choose", lambda device: asked.append(device) or CPU)
    embedder = quick(small, gpu=True)
    assert (isinstance(embedder, Batched), asked) == ((True, ["auto"]) if cards else (False, []))
    np.testing.assert_allclose(embedder(views()), quick(small)(views()), atol=0.02)


def test_rows_that_come_during_a_batch_share_the_next_and_its_error():
    sizes, started = [], threading.Event()

    def double(rows):
        sizes.append(len(rows))
        started.set()
        time.sleep(0.3)
        if None in rows:
            raise HertError("no row")
        return [2 * row for row in rows]

    batched = Batched(double)
    with ThreadPoolExecutor(4) as threads:
        first = threads.submit(batched, 1)
        started.wait()
        assert [*threads.map(batched, [2, 3, 4]), first.result()] == [4, 6, 8, 2]
    assert sizes == [1, 3]
    with pytest.raises(HertError, match="no row"):
        batched(None)
