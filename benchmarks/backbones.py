"""Training and running the paper's backbones, beside plain PyTorch and transformers.

Speed does not depend on the weights, so the ResNet-18 is a random one and nothing is downloaded.
"""

import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, repeat
from pathlib import Path

import numpy as np
import torch
from loky import cpu_count
from PIL import Image
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset
from transformers import ResNetConfig, ResNetModel

from benchmarks.measure import Row, seconds
from hert.backbones.embedding import embed, load_backbone
from hert.backbones.mvcnn import IMAGENET_DEVIATION, IMAGENET_MEAN
from hert.backbones.settings import BackboneSettings, MVCNNSettings, PointNetSettings
from hert.backbones.training import train
from hert.compute import Compute, one_thread
from hert.training.layers import dense

CLASSES, BATCH, SIZE = 8, 32, 224


def rows() -> Iterator[Row]:
    compute, random = Compute.choose("cpu"), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as name:
        yield embedding_row(Path(name), make_views(4), 1, compute)
    settings = BackboneSettings(pointnet=PointNetSettings(epochs=3))
    points = random.normal(size=(64, 1024, 3)).astype("f4")
    batches = list(zip(torch.tensor(points).split(BATCH), labels_of(points).split(BATCH), strict=True))
    yield Row(
        "train pointnet, one core",
        "64 objects, 3 epochs",
        seconds(partial(train_ours, "pointnet", settings, points, compute), 1),
        seconds(partial(train_plain, PlainPointNet(), 512, batches, 3, compute.device), 1),
        "baseline: the same network from torch's layers; ours adds a last pass for batch norm",
    )


def gpu_rows() -> Iterator[Row]:
    compute, views, epochs = Compute.choose("cuda"), make_views(960), 5
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield embedding_row(folder, views, 8, compute)
        settings = BackboneSettings(
            mvcnn=MVCNNSettings(model=save_resnet(folder), trainable="all", epochs=epochs)
        )
        workers = cpu_count()
        loader = DataLoader(
            ImageFiles(folder, views),
            BATCH,
            True,
            num_workers=workers,
            pin_memory=True,
            persistent_workers=True,
        )
        plain = PlainMVCNN(settings.mvcnn.model)
        train_plain(plain, 512, loader, 1, compute.device)  # starts the workers and warms the caches
        yield Row(
            "fine-tune MVCNN on a GPU",
            f"{len(views)} objects, {epochs} epochs",
            seconds(partial(train_ours, "mvcnn", settings, views, compute), 2),
            seconds(partial(train_plain, plain, 512, loader, epochs, compute.device), 1),
            f"baseline: {workers} DataLoader workers on JPEG files, float32; ours: bfloat16, from memory",
        )


def embedding_row(folder: Path, views: np.ndarray, passes: int, compute: Compute) -> Row:
    settings = BackboneSettings(mvcnn=MVCNNSettings(model=save_resnet(folder)))
    model = load_backbone("mvcnn", settings, None, compute)
    plain = PlainMVCNN(settings.mvcnn.model).eval().to(compute.device)
    on_gpu = compute.device.type == "cuda"

    @one_thread()
    @torch.inference_mode()
    def baseline() -> None:
        for batch in torch.from_numpy(views).split(BATCH if on_gpu else 1) * passes:
            plain(batch.to(compute.device)[:, :, None] / 255).cpu()

    return Row(
        f"MVCNN features, {'GPU' if on_gpu else 'one core'}",
        f"{len(views) * passes} objects",
        seconds(lambda: list(embed(model, chain.from_iterable(repeat(views, passes)), compute)), 2),
        seconds(baseline, 2),
        "baseline: transformers, float32",
    )


def make_views(objects: int) -> np.ndarray:
    """Flat-shaded patches on white, which compress about as renders do."""
    shades = np.random.default_rng(0).integers(40, 220, (objects, 12, 5, 5), np.uint8)
    return np.pad(shades, [(0, 0), (0, 0), (1, 1), (1, 1)], constant_values=255).repeat(32, 2).repeat(32, 3)


def labels_of(inputs: np.ndarray) -> Tensor:
    return torch.arange(len(inputs)) % CLASSES


def save_resnet(folder: Path) -> str:
    config = ResNetConfig(depths=[2] * 4, hidden_sizes=[64, 128, 256, 512], layer_type="basic")
    ResNetModel(config).save_pretrained(folder / "resnet")
    return str(folder / "resnet")


def train_ours(name: str, settings: BackboneSettings, inputs: np.ndarray, compute: Compute) -> None:
    with tempfile.TemporaryDirectory() as folder:  # so that no run resumes another
        files = Path(folder, "checkpoint"), Path(folder, "weights")
        train(name, settings, inputs, labels_of(inputs).numpy(), compute, *files)


@one_thread()
def train_plain(
    backbone: nn.Module, width: int, batches: Iterable, epochs: int, device: torch.device
) -> None:
    model = nn.Sequential(backbone, nn.Linear(width, CLASSES)).train().to(device)
    optimiser = torch.optim.SGD(model.parameters(), 1e-3, momentum=0.9, weight_decay=5e-4)
    for inputs, labels in chain.from_iterable(repeat(batches, epochs)):
        inputs, labels = inputs.to(device, non_blocking=True), labels.to(device, non_blocking=True)
        loss = nn.functional.cross_entropy(model(inputs.float()), labels)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    loss.item()


class ImageFiles(Dataset):
    """A JPEG file a view, randomly cropped and mirrored."""

    def __init__(self, folder: Path, views: np.ndarray) -> None:
        self.paths = [[folder / f"{i}-{view}.jpg" for view in range(12)] for i in range(len(views))]
        images = (Image.fromarray(view) for view in views.reshape(-1, SIZE, SIZE))
        with ThreadPoolExecutor() as pool:
            list(pool.map(Image.Image.save, images, chain.from_iterable(self.paths)))

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> tuple[Tensor, int]:
        views = []
        for path, (area, x, y, mirror) in zip(self.paths[index], torch.rand(12, 4).tolist(), strict=True):
            side = SIZE * (0.08 + 0.92 * area) ** 0.5
            left, top = x * (SIZE - side), y * (SIZE - side)
            box = (left, top, min(left + side, SIZE), min(top + side, SIZE))
            view = np.asarray(Image.open(path).resize((SIZE, SIZE), Image.Resampling.BILINEAR, box))
            views.append(view[:, ::-1] if mirror < 0.5 else view)
        return torch.from_numpy(np.stack(views))[:, None] / 255, index % CLASSES


class PlainMVCNN(nn.Module):
    def __init__(self, model: str) -> None:
        super().__init__()
        self.resnet = ResNetModel.from_pretrained(model)
        self.mean = nn.Buffer(torch.tensor(IMAGENET_MEAN)[:, None, None])
        self.deviation = nn.Buffer(torch.tensor(IMAGENET_DEVIATION)[:, None, None])

    def forward(self, views: Tensor) -> Tensor:
        colour = (views.flatten(0, 1) - self.mean) / self.deviation
        return self.resnet(colour).pooler_output.view(*views.shape[:2], -1).amax(1)


class PlainPointNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.transform = nn.Sequential(self.cloud_encoder(), dense(512, 256), nn.Linear(256, 9))
        self.encoder = self.cloud_encoder()

    @staticmethod
    def cloud_encoder() -> nn.Module:
        layers: list[nn.Module] = []
        for inputs, outputs in [(3, 64), (64, 128), (128, 1024)]:
            layers += [
                nn.Conv1d(inputs, outputs, 1, bias=False),
                nn.BatchNorm1d(outputs),
                nn.ReLU(inplace=True),
            ]
        return nn.Sequential(*layers, nn.AdaptiveMaxPool1d(1), nn.Flatten(), dense(1024, 512))

    def forward(self, points: Tensor) -> Tensor:
        return self.encoder(self.transform(points.mT).view(-1, 3, 3) @ points.mT)
