"""HERT beside its equations written densely, and HERT and hert_plus at scale."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import combinations
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy, mse_loss, normalize, one_hot

from benchmarks.measure import Row, seconds
from hert.compute import Compute
from hert.evaluation.fitting import fit_once
from hert.evaluation.scoring import score
from hert.evaluation.tasks import make_task
from hert.methods.settings import HertPlusSettings, HertSettings, HreSettings
from hert.methods.task import Run
from hert.storage.features import FeatureTable

MN40 = 10_412
THREADS = 2


def generated(count: int, widths: tuple[int, ...] = (512, 512, 512)) -> FeatureTable:
    """40 overlapping classes in three coarse ones, split in the proportions of SO-MN40."""
    random = torch.Generator().manual_seed(count)
    fine = torch.arange(count) % 40
    latent = torch.randn(40, 32, generator=random)[fine] + 1.5 * torch.randn(count, 32, generator=random)
    features = {
        f"m{m}": (latent @ torch.randn(32, d, generator=random)).relu_().numpy() for m, d in enumerate(widths)
    }
    labels, rows = fine.numpy(), np.arange(count)
    split = np.where(labels < 11, "train", np.where(rows < 40 * 5, "query", "target"))
    return FeatureTable(features, rows.astype(str), (labels % 3).astype(str), labels.astype(str), split)


def fit_and_score(table: FeatureTable, settings: object, compute: Compute) -> float:
    name = "hert" if isinstance(settings, HertSettings) else "hert_plus"
    return score(fit_once(table, name, Run(0, settings, compute))[0], table).means()["map"]


def dense_hert(
    table: FeatureTable, k: int, device: str, hre_epochs: int = 40, set_epochs: int = 120
) -> float:
    """The baseline: the paper's equations in plain torch, with the N x N operator formed once. Gives mAP."""
    torch.manual_seed(0)
    task = make_task(table)
    features = [torch.tensor(x, device=device) for x in table.features.values()]
    scale = 1 / max(x.square().mean().sqrt() for x in features)
    features = [x * scale for x in features]
    coarse, train, fine = (
        torch.tensor(x, device=device) for x in (task.objects.coarse[:, 0], task.train, task.train_fine)
    )

    def layers(*sizes: tuple[int, int]) -> nn.ModuleList:
        return nn.ModuleList(nn.Sequential(nn.Linear(*size), nn.Tanh()) for size in sizes)

    heads = layers(*((x.shape[1], 1024) for x in features))
    encoders, decoders = layers(*[(1024, 512)] * len(heads)), layers(*[(512, 1024)] * len(heads))
    psi, phi = layers((512, 512), (512, 512))
    encoding, coarse_classifier = nn.Embedding(3, 512), nn.Linear(512, 3)
    hre = nn.ModuleList([heads, encoders, decoders, psi, phi, encoding, coarse_classifier]).to(device)

    def encode() -> tuple:
        h = [head(x) for head, x in zip(heads, features, strict=True)]
        codes = [encoder(x) for encoder, x in zip(encoders, h, strict=True)]
        c = torch.stack(codes).mean(0)
        return h, codes, c, psi(c + encoding(coarse))

    optimiser = torch.optim.SGD(hre.parameters(), 0.1, momentum=0.9, weight_decay=5e-4)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, hre_epochs, 1e-5)
    for _ in range(hre_epochs):
        h, codes, _, r = encode()
        homology = torch.stack([mse_loss(a, b) for a, b in combinations(codes, 2)]).mean()
        errors = sum(mse_loss(d(codes[n]), h[m]) for m, d in enumerate(decoders) for n in (m, m - 1)) / len(h)
        optimiser.zero_grad()
        (0.8 * (homology + errors) + 0.2 * cross_entropy(coarse_classifier(phi(r)), coarse)).backward()
        optimiser.step()
        schedule.step()

    with torch.no_grad():
        _, _, c, r = encode()
        v = (c + r) / 2
        near = torch.cdist(v, v).topk(k, dim=0, largest=False).indices
        incidence = torch.cat([v.new_zeros(len(v), len(v)).scatter_(0, near, 1), one_hot(coarse)], dim=1)
        scaled = incidence / incidence.sum(1, keepdim=True).sqrt()
        operator = scaled / incidence.sum(0) @ scaled.T

    theta, classifier = (
        nn.Linear(512, 256, bias=False).to(device),
        nn.Linear(256, int(fine.max()) + 1).to(device),
    )
    anchors = nn.Parameter(torch.randn(128, 256, device=device))
    parameters = [theta.weight, anchors, *classifier.parameters()]
    optimiser = torch.optim.SGD(parameters, 1e-3, momentum=0.9, weight_decay=5e-4)
    for _ in range(set_epochs):
        u = (operator @ theta(v)).relu()[train]
        z = (u @ anchors.T).softmax(1) @ anchors
        errors = cross_entropy(classifier(u), fine) + cross_entropy(classifier(z), fine)
        optimiser.zero_grad()
        (0.9 * (u - z).norm(dim=1).mean() + 0.1 * errors).backward()
        optimiser.step()

    embedding = normalize((operator @ theta(v)).relu()).detach().cpu().numpy()
    query, target = table.split == "query", table.split == "target"
    order = np.argsort(-embedding[query] @ embedding[target].T, axis=1)
    hits = table.fine[target][order] == table.fine[query, None]
    precisions = hits.cumsum(1) / np.arange(1, hits.shape[1] + 1)
    return float(np.mean((precisions * hits).sum(1) / hits.sum(1)))


def timed(work: Callable[[], float]) -> tuple[float, float]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def against_dense(count: int, k: int, samples: tuple[int | None, ...] = (None,)) -> Iterator[Row]:
    table, compute = generated(count), Compute.choose("cpu", THREADS)
    torch.set_num_threads(THREADS)
    baseline, dense_map = timed(lambda: dense_hert(table, k, "cpu"))
    torch.set_num_threads(1)
    for sample in samples:
        settings = HertSettings(k, HreSettings(sample=sample))
        ours, our_map = timed(lambda settings=settings: fit_and_score(table, settings, compute))
        step = "HERT fit and scoring, CPU" + (f", HRE trained on {sample:,} objects" if sample else "")
        yield Row(step, f"{count:,} objects", ours, baseline, f"mAP {our_map:.3f}, dense {dense_map:.3f}")


def _alone(name: str, count: int, settings: object, threads: int) -> Row:
    table = generated(count)
    took, result = timed(lambda: fit_and_score(table, settings, Compute.choose("cpu", threads)))
    # Unlike ru_maxrss, this does not start from the parent's peak.
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
    note = f"peak {peak / 1e9:.2f} GB with the features, mAP {result:.3f}"
    return Row(f"{name} fit and scoring, CPU", f"{count:,} objects", took, note=note)


def alone(name: str, count: int, settings: object, threads: int = THREADS) -> Row:
    """In a process of its own, for its peak memory."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_alone, name, count, settings, threads).result()


def rows() -> Iterator[Row]:
    yield from against_dense(1000, 12)
    for count in (1000, MN40):
        yield alone("hert_plus", count, HertPlusSettings())


def long_rows() -> Iterator[Row]:
    yield from against_dense(MN40, 50, samples=(None, 2048))
    yield alone("HERT", 100_000, HertSettings(50))
    yield alone("hert_plus", 100_000, HertPlusSettings())


def gpu_rows() -> Iterator[Row]:
    compute = Compute.choose("cuda")
    for count in (MN40, 100_000, 1_000_000):
        table = generated(count)
        for name, settings in ("HERT", HertSettings(50)), ("hert_plus", HertPlusSettings()):

            def work(table: FeatureTable = table, settings: object = settings) -> float:
                return fit_and_score(table, settings, compute)

            torch.cuda.reset_peak_memory_stats()
            took, result = timed(work)  # the first size warms the device up for all
            note = f"peak {torch.cuda.max_memory_allocated() / 1e9:.2f} GB, mAP {result:.3f}"
            baseline = None
            if count == MN40:
                took = seconds(work)
                if name == "HERT":
                    baseline = seconds(lambda table=table: dense_hert(table, 50, "cuda"), repeats=2)
            yield Row(
                f"{name} fit and scoring, {torch.cuda.get_device_name()}",
                f"{count:,} objects",
                took,
                baseline,
                note,
            )
