"""Other people's GPUs, with torch.cuda's answers replaced, and other people's programs."""

import os
import stat
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from hert.backbones import embedding
from hert.compute import Compute, has_bfloat16, one_thread
from hert.errors import HertError
from hert.running.gpus import claim_gpu, notify

P100, V100, T4, RTX_4090, FUTURE = (6, 0), (7, 0), (7, 5), (8, 9), (13, 0)
ARCHITECTURES = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120", "compute_120"]  # of CUDA 13 builds
GPU = Compute(torch.device("cuda:0"))


@pytest.fixture
def cards(monkeypatch, tmp_path):
    """A list of compute capabilities, which torch then reports."""
    installed = []
    answers = {
        "device_count": lambda: len(installed),
        "get_arch_list": lambda: ARCHITECTURES,
        "get_device_capability": lambda card: installed[getattr(card, "index", card)],
        "get_device_name": lambda card: "Tesla",
        "get_device_properties": lambda card: SimpleNamespace(uuid=f"card-{card}"),
    }
    for name, answer in answers.items():
        monkeypatch.setattr(torch.cuda, name, answer)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    notify.cache_clear()
    return installed


def assert_on_the_cpu(capsys, reason):
    with claim_gpu() as card:
        assert card is None
    assert {Compute.choose(device).device.type for device in ("auto", "cuda", "cuda:0")} == {"cpu"}
    (line,) = capsys.readouterr().err.splitlines()
    assert reason in line and "the CPU is used" in line


def test_an_old_driver_leads_to_the_cpu(cards, monkeypatch, capsys):
    def start_cuda(card):
        raise RuntimeError("The NVIDIA driver on your system is too old (found version 11040). Please update")

    cards.append(T4)
    monkeypatch.setattr(torch.cuda, "get_device_capability", start_cuda)
    assert_on_the_cpu(capsys, "too old (found version 11040)")


def test_a_driver_that_cannot_count_its_cards_is_named(cards, monkeypatch, capsys):
    def count():
        warnings.warn("CUDA initialization: CUDA unknown error - this may be due to", stacklevel=1)
        return 0

    monkeypatch.setattr(torch.cuda, "device_count", count)
    assert Compute.choose().device.type == "cpu"
    assert "the CPU is used: CUDA initialization" in capsys.readouterr().err


@pytest.mark.parametrize("card", [P100, V100])
def test_a_card_without_kernels_leads_to_the_cpu(card, cards, capsys):
    cards.append(card)
    assert_on_the_cpu(capsys, "no kernels for GPU 0")


def test_jobs_get_the_usable_cards_one_each(cards):
    cards += [V100, T4, RTX_4090, FUTURE]
    with claim_gpu() as first, claim_gpu() as second, claim_gpu() as third:
        assert (first, second, third) == (1, 2, 3)
    assert [str(Compute.choose(device).device) for device in ("auto", "cuda:2")] == ["cuda:1", "cuda:2"]


def test_without_a_gpu_auto_is_silent_and_cuda_is_refused(cards, capsys):
    assert Compute.choose().device.type == "cpu" and not capsys.readouterr().err
    with pytest.raises(HertError, match="finds no GPU"):
        Compute.choose("cuda")
    with pytest.raises(HertError, match="must be auto"):
        Compute.choose("gpu")


def test_bfloat16_is_used_only_on_a_card_that_has_it(cards, capsys):
    cards += [RTX_4090, T4]
    devices = map(torch.device, ["cpu", "cuda:0", "cuda:1", "cuda:1"])
    assert list(map(has_bfloat16, devices)) == [False, True, False, False]
    assert capsys.readouterr().err.count("float32") == 1


def test_every_user_can_open_the_lock_whatever_the_umask(cards, tmp_path):
    cards.append(T4)
    umask = os.umask(0o077)
    try:
        with claim_gpu():
            (lock,) = tmp_path.iterdir()
    finally:
        os.umask(umask)
    assert lock.stat().st_mode & stat.S_IROTH


def test_a_private_lock_of_an_older_release_does_not_stop_a_job(cards, monkeypatch, capsys):
    def refuse(path, *arguments, open=Path.open, **options):
        if path.name == "hert-gpu-card-0.lock":
            raise PermissionError
        return open(path, *arguments, **options)

    cards.append(T4)
    monkeypatch.setattr(Path, "open", refuse)
    with claim_gpu() as card:
        assert card == 0
    assert "private to another user" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("free_gib", "fitting", "sizes"),
    [(80, 128, [128]), (2, 32, [32]), (2, 9, [32, 16, 8]), (0.2, 0, [3, 1])],
)
def test_the_batch_adapts_to_the_memory_and_no_object_is_lost(free_gib, fitting, sizes, cards, monkeypatch):
    tried = []

    def card(model, rows, device, size):
        """Reads ahead as the real loop does, and answers a few objects before it fails."""
        tried.append(size)
        batch = list(islice(rows, 2 * size))
        yield from batch[:1] if fitting else ()
        if size > fitting:
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")
        yield from [*batch[1:], *rows]

    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (int(free_gib * 2**30), 80 * 2**30))
    monkeypatch.setattr(embedding, "_embed_in_batches", card)
    rows = np.arange(600, dtype=np.float32).reshape(300, 2)
    np.testing.assert_array_equal(list(embedding.embed(torch.nn.Identity(), rows, GPU)), rows)
    assert tried == sizes


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError("CUDA out of memory."),
        torch.AcceleratorError("CUDA error: out of memory"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
    ],
)
def test_work_that_runs_out_of_gpu_memory_is_done_on_the_cpu(error, cards, capsys):
    def work(compute):
        if compute.device.type == "cuda":
            raise error
        return "done"

    assert GPU.or_cpu(work) == "done"
    assert capsys.readouterr().err == "The GPU's memory ran out, so the CPU is used\n"


def test_other_errors_are_not_taken_for_a_lack_of_memory():
    with pytest.raises(RuntimeError, match="size"):
        GPU.or_cpu(lambda compute: torch.ones(2) + torch.ones(3 if compute is GPU else 2))


@pytest.fixture
def three_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    yield
    torch.set_num_threads(before)


def threads_of_a_new_thread():
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(torch.get_num_threads).result()


@pytest.mark.parametrize("threads", [1, 2])
def test_our_work_runs_on_one_thread_and_the_host_keeps_its_own(threads, three_threads):
    together = threading.Barrier(threads)

    def work(_):
        together.wait(60)
        with one_thread():
            pass
        counts = torch.get_num_threads(), threads_of_a_new_thread()
        together.wait(60)  # while another piece enters `one_thread`, new threads get 1 for an instant
        return counts

    assert set(Compute.choose("cpu", threads).map(work, range(4))) == {(1, 3)}
    assert (torch.get_num_threads(), threads_of_a_new_thread()) == (3, 3)
