"""The coarse branch that the paper adds to every compared method (its appendix D)."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, mse_loss, normalize

from hert.methods.autoencoder import dense
from hert.methods.compared.batches import minimise
from hert.methods.compared.settings import BranchSettings
from hert.methods.task import Run
from hert.training.optimisers import Adam

BATCH = 256
LEARNING_RATE = 1e-3


class CoarseBranch(nn.Module):
    """A small auto-encoder of a method's embedding, whose code predicts the coarse label at each level."""

    def __init__(self, width: int, code: int, classes: tuple[int, ...], weight: float = 1) -> None:
        super().__init__()
        self.weight = weight
        self.encoder = dense(width, code)
        self.decoder = nn.Linear(code, width)
        self.classifiers = nn.ModuleList(nn.Linear(code, count) for count in classes)

    def forward(self, embedding: Tensor) -> Tensor:
        """The embedding at unit length, beside its coarse code at the length `weight`."""
        code = normalize(self.encoder(_unit_entries(embedding)))
        return torch.cat([normalize(embedding), self.weight * code], dim=1)

    def loss(self, embedding: Tensor, coarse: Tensor) -> Tensor:
        """MSE of the reconstruction + the mean over levels of the cross-entropy, 0 for an unknown label."""
        x = _unit_entries(embedding)
        code = self.encoder(x)
        errors = [
            cross_entropy(classifier(code), coarse[:, level], ignore_index=-1, reduction="none")
            for level, classifier in enumerate(self.classifiers)
        ]
        return mse_loss(self.decoder(code), x) + torch.stack(errors).mean()


def _unit_entries(embedding: Tensor) -> Tensor:
    """Methods' embeddings differ in scale; the branch sees each with a root mean square of 1."""
    return normalize(embedding) * embedding.shape[1] ** 0.5


def train_branch(
    embedding: Tensor, coarse: Tensor, classes: tuple[int, ...], run: Run
) -> tuple[Callable[[Tensor], Tensor], dict[str, list[float]]]:
    """What extends an embedding by its coarse code, and its losses. With no label known, it adds nothing."""
    if not (coarse >= 0).any():
        return nn.Identity(), {}
    settings: BranchSettings = run.settings
    branch = CoarseBranch(embedding.shape[1], settings.coarse_code, classes, settings.coarse_weight)
    branch.to(embedding.device)
    optimiser = Adam(branch.parameters(), LEARNING_RATE)

    def loss(rows: Tensor) -> Tensor:
        return branch.loss(embedding[rows], coarse[rows])

    label = "the coarse branch"
    losses = minimise(
        loss, [optimiser], len(embedding), settings.coarse_epochs, BATCH, label, run.checkpoint(label)
    )
    return branch.requires_grad_(False), {"coarse branch": losses}
