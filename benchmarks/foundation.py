"""Foundation features beside the same model through transformers, with all twelve views."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image, ImageDraw
from transformers import AutoModel

from benchmarks.measure import Row, seconds
from hert.backbones.embedding import embed, load_backbone
from hert.backbones.foundation.generic import pixel_statistics
from hert.backbones.frozen import load_frozen
from hert.backbones.hub import hash_weights, model_file
from hert.backbones.settings import BackboneSettings
from hert.compute import Compute, one_thread
from hert.parallel import ordered_map
from hert.search.settings import IndexSettings
from hert.storage.rows import Rows
from hert.storage.shards import update_shard

SETTINGS = BackboneSettings()
# Our time follows the share of patches that are not blank. Strokes of these widths bracket real shapes.
STROKES = {"slender shapes": 14, "bulky shapes": 90}
READERS = 8


def rows() -> Iterator[Row]:
    compute = Compute.choose("cpu")
    ours, plain = load_backbone("foundation", SETTINGS, None, compute), whole_views(compute.device)
    of_index = IndexSettings().of_backbones
    quick = load_frozen("foundation", of_index, hash_weights(of_index.foundation.model), gpu=False)
    exact = load_backbone("foundation", of_index, None, compute)
    for name, width in STROKES.items():
        views = _drawn_views(8, width)
        yield Row(
            "foundation features, a mesh, one core",
            name,
            seconds(lambda v=views: list(embed(ours, v, compute)), 2) / len(views),
            seconds(lambda v=views: plain(torch.tensor(v[:1])), 2),
            _coverage(views),
        )
        vectors = np.array([[quick(each) for each in views], list(embed(exact, views, compute))])
        cosine = F.cosine_similarity(*torch.tensor(vectors)).min()
        yield Row(
            "the same in an index, in eight bits",
            name,
            seconds(lambda v=views: [quick(each) for each in v], 2) / len(views),
            seconds(lambda v=views: list(embed(exact, v, compute)), 2) / len(views),
            f"baseline: the same views on torch; cosine {cosine:.3f}",
        )


def gpu_rows(count: int = 8192) -> Iterator[Row]:
    cpu, compute = Compute.choose("cpu"), Compute.choose("cuda")
    ours, plain = (
        load_backbone("foundation", SETTINGS, None, compute),
        whole_views(compute.device, torch.bfloat16),
    )
    for name, width in STROKES.items():
        views = _drawn_views(64, width)
        batch = torch.tensor(views, device=compute.device)
        baseline = seconds(lambda b=batch: [plain(b) for _ in range(8)][-1].cpu()) / (8 * len(views))
        on_cpu = torch.tensor(
            np.stack(list(embed(load_backbone("foundation", SETTINGS, None, cpu), views[:8], cpu)))
        )
        agreement = F.cosine_similarity(on_cpu, torch.tensor(np.stack(list(embed(ours, views[:8], compute)))))
        with tempfile.TemporaryDirectory() as folder:
            path, ids = Path(folder, "shard.h5"), [str(index) for index in range(len(views))]
            made = [{"views": row} for row in views]
            update_shard(path, {id: id for id in ids}, lambda _, m=made: m, Path(folder, "journal"), "shard")
            with Rows([path]) as shard:
                read, ids = partial(shard.row, "views"), ids * (count // len(ids))
                time = seconds(
                    lambda r=read, i=ids: list(embed(ours, ordered_map(r, i, READERS), compute)), 2
                )
        yield Row(
            f"foundation features, a mesh, {torch.cuda.get_device_name()}",
            f"{name}, from a shard by {READERS} threads",
            time / count,
            baseline,
            f"{_coverage(views)}; baseline's views on the GPU; cosine to the CPU {agreement.min():.5f}",
        )


def whole_views(
    device: torch.device, dtype: torch.dtype = torch.float32
) -> Callable[[torch.Tensor], torch.Tensor]:
    name = SETTINGS.foundation.model
    model = AutoModel.from_pretrained(model_file(name, "config.json").parent, dtype=dtype).to(device)
    mean, deviation = (value.to(device) for value in pixel_statistics(name))

    @one_thread()
    @torch.inference_mode()
    def features(views: torch.Tensor) -> torch.Tensor:
        pixels = (views.flatten(0, 1)[:, None] - mean) / deviation
        return model(pixels.to(dtype)).pooler_output.unflatten(0, views.shape[:2]).mean(1)

    return features


def _drawn_views(count: int, width: int) -> np.ndarray:
    """Shaded strokes across a white frame. They need no Blender, which GPU machines may lack."""
    random, views = np.random.default_rng(0), []
    for _ in range(12 * count):
        view = Image.new("L", (448, 448), 255)
        for grey in random.integers(40, 200, 5).tolist():
            ImageDraw.Draw(view).line(random.integers(14, 434, 4).tolist(), grey, 2 * width)
        views.append(view.reduce(2))
    return np.stack(views).reshape(count, 12, 224, 224)


def _coverage(views: np.ndarray) -> str:
    return f"{(views.reshape(-1, 16, 14, 16, 14).min((2, 4)) < 255).mean():.0%} of patches not blank"
