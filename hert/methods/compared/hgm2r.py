"""HGM2R (Feng et al., 2024): a multi-modal auto-encoder, then a hypergraph convolution with a memory."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, mse_loss

from hert.methods.autoencoder import MultiModalAutoencoder
from hert.methods.compared.batches import minimise
from hert.methods.compared.coarse import train_branch
from hert.methods.compared.inductive import fine_labels
from hert.methods.compared.settings import HGM2RSettings
from hert.methods.hypergraph import Hypergraph
from hert.methods.inputs import coarse_tensor, feature_tensors
from hert.methods.memory import Memory
from hert.methods.neighbours import nearest, require_neighbours
from hert.methods.settings import DEFAULT_K
from hert.methods.task import Fitted, Objects, Run, Task
from hert.methods.training import chunks, cosine_rates, descend, map_rows
from hert.training.layers import dense
from hert.training.optimisers import Sgd
from hert.training.seeds import seeded

DROPOUT = 0.5


class Convolution(nn.Module):
    """The second stage's layers. The hypergraph smooths what `transform` gives."""

    def __init__(self, inputs: int, classes: int, settings: HGM2RSettings) -> None:
        super().__init__()
        # Every batch is the whole set, so batch norm keeps the last one's statistics and no running mean.
        self.transform = dense(inputs, settings.width, momentum=1)
        self.memory = Memory(settings.anchors, settings.width)
        self.classifier = nn.Linear(settings.width, classes)

    def loss(self, smoothed: Tensor, fine: Tensor) -> Tensor:
        """0.1 (CE(v) + CE(z)) / 2 + 0.9 MSE(v, z), where the memory rebuilds v as z."""
        rebuilt = self.memory(smoothed)
        errors = cross_entropy(self.classifier(smoothed), fine) + cross_entropy(
            self.classifier(rebuilt), fine
        )
        return 0.1 * errors / 2 + 0.9 * mse_loss(smoothed, rebuilt)


def autoencoder_loss(autoencoder: MultiModalAutoencoder, features: list[Tensor]) -> Tensor:
    _, homology, reconstruction = autoencoder(features)
    return 0.6 * homology + 0.2 * reconstruction


def fit(task: Task, run: Run) -> Fitted:
    """Given no coarse labels, it is the method as published for open-set retrieval."""
    settings: HGM2RSettings = run.settings
    compute, k, coarse_classes = run.compute, settings.k or DEFAULT_K, task.coarse_classes
    require_neighbours(k, len(task.objects))
    fine, fine_classes = fine_labels(task, run)
    if settings not in run.shared:
        run.shared[settings] = _train_autoencoder(task, run)
    unify, first_losses = run.shared[settings]

    unified, coarse = unify(task.objects), coarse_tensor(task.objects, coarse_classes, compute)
    with seeded(run.seed + 1):
        extend, branch_losses = train_branch(unified, coarse, coarse_classes, run)
        vertices = extend(unified)
        model = Convolution(vertices.shape[1], fine_classes, settings).to(compute.device)
    hypergraph = Hypergraph(nearest(vertices, k, compute), coarse, (), power=0)
    train = torch.tensor(task.train, device=compute.device)
    generator = torch.Generator(compute.device)

    def loss(rows: Tensor) -> Tensor:
        # Seeded from the CPU's generator, whose state a checkpoint can restore on any device.
        generator.manual_seed(int(torch.randint(2**62, ())))
        values = model.transform(vertices).float()
        kept = torch.rand(values.shape, generator=generator, device=compute.device) >= DROPOUT
        return model.loss(hypergraph.smooth(values * kept / (1 - DROPOUT))[train[rows]], fine[rows])

    optimiser = Sgd(model.parameters(), settings.learning_rate, momentum=0.9)
    count, checkpoint, buffers = len(train), run.checkpoint(coarse_classes), model.buffers()
    with seeded(run.seed + 3):
        second_losses = minimise(
            loss, [optimiser], count, settings.epochs, count, "HGM2R", checkpoint, buffers
        )
    values = model.eval().requires_grad_(False).transform(vertices)

    def embed(objects: Objects) -> np.ndarray:
        new, no_labels = extend(unify(objects)), coarse_tensor(objects, (), compute)
        return hypergraph.smooth_new(values, model.transform(new), new, no_labels, compute).cpu().numpy()

    losses = {"auto-encoder": first_losses, **branch_losses, "hypergraph": second_losses}
    return Fitted(hypergraph.smooth(values).cpu().numpy(), embed, losses)


def _train_autoencoder(task: Task, run: Run) -> tuple[Callable[[Objects], Tensor], list[float]]:
    """What gives objects their unified embeddings, and its losses."""
    settings, compute = run.settings, run.compute
    features = list(feature_tensors(task.objects, compute).values())
    with seeded(run.seed):
        autoencoder = MultiModalAutoencoder(features, settings.hidden, settings.code).to(compute.device)

    def loss(rows: slice) -> Tensor:
        return autoencoder_loss(autoencoder, [values[rows] for values in features])

    def unify(objects: Objects) -> Tensor:
        given = feature_tensors(objects, compute)
        ordered = [given[name] for name in task.objects.features]
        return map_rows(lambda rows: autoencoder.unify([x[rows] for x in ordered]), len(objects), compute)

    rates = cosine_rates(settings.autoencoder_learning_rate, settings.autoencoder_epochs)
    pieces = chunks(len(task.objects), compute)
    label = "HGM2R's auto-encoder"
    return unify, descend(autoencoder, loss, pieces, rates, compute, label, run.checkpoint(label))
