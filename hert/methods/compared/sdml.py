"""SDML (Hu, Zhen, Peng and Liu, 2019): each modality is fitted by itself to one fixed class subspace."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from hert.errors import HertError
from hert.methods.compared.inductive import Encoder, Examples, Losses, fit_inductive, perceptron
from hert.methods.compared.settings import SDMLSettings
from hert.methods.inputs import one_hot
from hert.methods.task import Fitted, Run, Task
from hert.training.optimisers import Adam


class SDML(nn.Module):
    def __init__(self, examples: Examples, settings: SDMLSettings) -> None:
        super().__init__()
        hidden, code, classes = settings.hidden, settings.code, examples.fine_classes
        if classes > code:
            raise HertError(
                f"SDML needs a dimension for each seen class: raise its code from {code} to {classes}"
            )
        self.encoders = nn.ModuleList(perceptron(width, hidden, hidden, code) for width in examples.widths)
        self.decoders = nn.ModuleList(perceptron(code, hidden, hidden, width) for width in examples.widths)
        self.shares = nn.Buffer(examples.shares)
        self.projection = nn.Buffer(nn.init.orthogonal_(torch.empty(code, classes)))

    def forward(self, features: Sequence[Tensor]) -> Tensor:
        return torch.stack(self._codes(features), dim=2) @ self.shares

    def loss(self, batch: Examples) -> Tensor:
        """The mean over objects and modalities of (|D(h) - x| + |h P - y|) / 2, at unit lengths."""
        labels = one_hot(batch.fine, batch.fine_classes)
        errors = [
            (normalize(decoder(code)) - normalize(x)).norm(dim=1)
            + (code @ self.projection - labels).norm(dim=1)
            for x, code, decoder in zip(
                batch.features, self._codes(batch.features), self.decoders, strict=True
            )
        ]
        return torch.stack(errors).mean() / 2

    def _codes(self, features: Sequence[Tensor]) -> list[Tensor]:
        return [normalize(encoder(normalize(x))) for encoder, x in zip(self.encoders, features, strict=True)]


def fit(task: Task, run: Run) -> Fitted:
    settings: SDMLSettings = run.settings

    def learn(examples: Examples) -> tuple[Encoder, Losses]:
        model = SDML(examples, settings).to(run.compute.device)
        optimiser = Adam(model.parameters(), settings.learning_rate, momentum=0.5)
        return model, {"SDML": examples.minimise(model, [optimiser], run, "SDML")}

    return fit_inductive(task, run, learn)
