"""Hierarchical retrace embedding (HRE): features and coarse labels -> unified and retrace embeddings."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from hert.methods.autoencoder import MultiModalAutoencoder, dense
from hert.methods.inputs import one_hot
from hert.methods.settings import HreSettings


class Hre(nn.Module):
    """Each coarse level has its own encodings and classifier. An unknown label adds nothing to either."""

    def __init__(self, features: Sequence[Tensor], classes: tuple[int, ...], settings: HreSettings) -> None:
        super().__init__()
        self.settings = settings
        self.autoencoder = MultiModalAutoencoder(features, settings.hidden, settings.code)
        self.psi = dense(settings.code, settings.code)
        self.phi = dense(settings.code, settings.code)
        self.encodings = nn.ParameterList(torch.randn(count, settings.code) for count in classes)
        self.classifiers = nn.ModuleList(nn.Linear(settings.code, count) for count in classes)

    def vertices(self, features: Sequence[Tensor], coarse: Tensor, unified_weight: float) -> Tensor:
        """Equation 2: v = lambda c + (1 - lambda) r."""
        unified = self.autoencoder.unify(features)
        return self.retrace(unified, coarse).lerp(unified, unified_weight)

    def retrace(self, unified: Tensor, coarse: Tensor) -> Tensor:
        """r = Psi(c + e), with e summed over the levels."""
        if self.settings.retrace_encoding:
            for level, encodings in enumerate(self.encodings):
                unified = unified + one_hot(coarse[:, level], len(encodings)) @ encodings
        return self.psi(unified)

    def loss(self, features: Sequence[Tensor], coarse: Tensor) -> Tensor:
        """Equation 8: mu (homology + bi-reconstruction) + (1 - mu) cross-entropy, a mean over the levels."""
        mu = self.settings.autoencoder_weight
        unified, homology, reconstruction = self.autoencoder(features)
        loss = mu * (homology + reconstruction)
        if self.settings.coarse_loss and self.classifiers:
            mixed = self.phi(self.retrace(unified, coarse))
            for level, classifier in enumerate(self.classifiers):
                errors = cross_entropy(classifier(mixed), coarse[:, level], ignore_index=-1, reduction="none")
                loss = loss + (1 - mu) / len(self.classifiers) * errors.mean()
        return loss
