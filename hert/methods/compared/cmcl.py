"""CMCL (Jing, Vahdani, Tan and Tian, 2021): all modalities of a class are drawn to one learned centre."""

from collections.abc import Sequence
from itertools import combinations

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, mse_loss

from hert.methods.compared.inductive import Encoder, Examples, Losses, fit_inductive, perceptron
from hert.methods.compared.settings import CMCLSettings
from hert.methods.inputs import one_hot
from hert.methods.task import Fitted, Run, Task
from hert.training.layers import dense
from hert.training.optimisers import Sgd

CENTRE_WEIGHT = 10
AGREEMENT_WEIGHT = 0.1


class CMCL(nn.Module):
    def __init__(self, examples: Examples, settings: CMCLSettings) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(dense(width, settings.code) for width in examples.widths)
        self.classifier = perceptron(settings.code, settings.hidden, examples.fine_classes)
        self.shares = nn.Buffer(examples.shares)
        self.centres = nn.Parameter(torch.randn(examples.fine_classes, settings.code))

    def forward(self, features: Sequence[Tensor]) -> Tensor:
        return self._codes(features).movedim(0, 2) @ self.shares

    def loss(self, batch: Examples) -> Tensor:
        """sum_m CE(h_m) + 10 mean_m |h_m - centre|^2 + 0.1 sum_(m<n) MSE(h_m, h_n), a mean over objects."""
        codes = self._codes(batch.features)
        errors = sum(cross_entropy(logits, batch.fine) for logits in self.classifier(codes))
        distance = (codes - one_hot(batch.fine, batch.fine_classes) @ self.centres).square().sum(2).mean()
        disagreement = sum(mse_loss(a, b) for a, b in combinations(codes, 2))
        return errors + CENTRE_WEIGHT * distance + AGREEMENT_WEIGHT * disagreement

    def _codes(self, features: Sequence[Tensor]) -> Tensor:
        return torch.stack([encoder(x) for encoder, x in zip(self.encoders, features, strict=True)])


def fit(task: Task, run: Run) -> Fitted:
    settings: CMCLSettings = run.settings

    def learn(examples: Examples) -> tuple[Encoder, Losses]:
        model = CMCL(examples, settings).to(run.compute.device)
        layers = [*model.encoders.parameters(), *model.classifier.parameters()]
        optimisers = [
            Sgd(layers, settings.learning_rate, momentum=0.9, decay=1e-3),
            Sgd([model.centres], settings.learning_rate / CENTRE_WEIGHT),  # cancels the weight of their loss
        ]
        losses = examples.minimise(model, optimisers, run, "CMCL")
        return model.eval(), {"CMCL": losses}

    return fit_inductive(task, run, learn)
