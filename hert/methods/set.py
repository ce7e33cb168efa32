"""The learned part of structured equilibrium tuning (SET). The structure is in hypergraph.py."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from hert.methods.memory import Memory
from hert.methods.settings import SetSettings


class Tuning(nn.Module):
    def __init__(self, code: int, fine_classes: int, settings: SetSettings) -> None:
        super().__init__()
        self.eta = settings.memory_weight
        self.theta = nn.Linear(code, settings.width, bias=False)
        self.memory = Memory(settings.anchors, settings.width)
        self.classifier = nn.Linear(settings.width, fine_classes)

    def forward(self, smoothed: Tensor) -> Tensor:
        """The rest of equation 6, given the smoothed vertices: ReLU(. Theta)."""
        return self.theta(smoothed).relu()

    def loss(self, smoothed: Tensor, fine: Tensor) -> Tensor:
        """Equations 9 to 11: eta |v - z| + (1 - eta) (CE(v) + CE(z)), a mean over objects."""
        tuned = self(smoothed)
        rebuilt = self.memory(tuned)
        distance = torch.linalg.vector_norm(tuned - rebuilt, dim=1).mean()
        errors = cross_entropy(self.classifier(tuned), fine) + cross_entropy(self.classifier(rebuilt), fine)
        return self.eta * distance + (1 - self.eta) * errors
