"""C2AE (Oza and Patel, 2019): a closed-set classifier, then a decoder conditioned on the class."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, l1_loss

from hert.methods.compared.batches import minimise
from hert.methods.compared.inductive import Encoder, Examples, Losses, fit_inductive, perceptron
from hert.methods.compared.settings import C2AESettings
from hert.methods.inputs import one_hot
from hert.methods.task import Fitted, Run, Task
from hert.training.optimisers import Adam

MATCH_WEIGHT = 0.9


class Classifier(nn.Module):
    """The first step. C2AE has one input, so the modalities are joined."""

    def __init__(self, examples: Examples, settings: C2AESettings) -> None:
        super().__init__()
        self.encoder = perceptron(sum(examples.widths), settings.hidden, settings.code)
        self.scales = (examples.shares / examples.shares.max()).tolist()
        self.logits = nn.Linear(settings.code, examples.fine_classes)

    def forward(self, features: Sequence[Tensor]) -> Tensor:
        return self.encoder(
            torch.cat([x * scale for x, scale in zip(features, self.scales, strict=True)], dim=1)
        )

    def loss(self, batch: Examples) -> Tensor:
        return cross_entropy(self.logits(self(batch.features)), batch.fine)


class Decoder(nn.Module):
    """The second step: G(z, l) = decode(scale(l) z + shift(l)), where l is 1 for the class and else -1."""

    def __init__(self, examples: Examples, settings: C2AESettings) -> None:
        super().__init__()
        self.scale = nn.Linear(examples.fine_classes, settings.code)
        self.shift = nn.Linear(examples.fine_classes, settings.code)
        self.decode = perceptron(settings.code, settings.hidden, sum(examples.widths))

    def loss(self, code: Tensor, own: Examples, others: Examples) -> Tensor:
        """0.9 L1(G(z, own class), own input) + 0.1 L1(G(z, the other's class), the other's input)"""
        return MATCH_WEIGHT * self._error(code, own) + (1 - MATCH_WEIGHT) * self._error(code, others)

    def _error(self, code: Tensor, wanted: Examples) -> Tensor:
        condition = 2 * one_hot(wanted.fine, wanted.fine_classes) - 1
        rebuilt = self.decode(self.scale(condition) * code + self.shift(condition))
        return l1_loss(rebuilt, torch.cat(wanted.features, dim=1))


class OtherClasses:
    """Draws, for each given object, one of another class."""

    def __init__(self, fine: Tensor) -> None:
        sizes = fine.bincount()
        self.by_class = fine.argsort(stable=True)
        self.class_end, self.choices = sizes.cumsum(0)[fine], len(fine) - sizes[fine]

    def draw(self, rows: Tensor) -> Tensor:
        steps = torch.randint(2**62, rows.shape).to(rows.device) % self.choices[rows]
        return self.by_class[(self.class_end[rows] + steps) % len(self.by_class)]


def fit(task: Task, run: Run) -> Fitted:
    settings: C2AESettings = run.settings

    def learn(examples: Examples) -> tuple[Encoder, Losses]:
        classifier = Classifier(examples, settings).to(run.compute.device)
        optimiser = Adam(classifier.parameters(), settings.learning_rate)
        first = examples.minimise(classifier, [optimiser], run, "C2AE")

        codes = classifier.requires_grad_(False)(examples.features)
        decoder, others = Decoder(examples, settings).to(run.compute.device), OtherClasses(examples.fine)

        def loss(rows: Tensor) -> Tensor:
            return decoder.loss(codes[rows], examples[rows], examples[others.draw(rows)])

        optimiser = Adam(decoder.parameters(), settings.learning_rate)
        checkpoint = run.checkpoint("decoder")
        second = minimise(
            loss, [optimiser], len(examples), settings.epochs, settings.batch, "C2AE", checkpoint
        )
        return classifier, {"C2AE classifier": first, "C2AE decoder": second}

    return fit_inductive(task, run, learn)
