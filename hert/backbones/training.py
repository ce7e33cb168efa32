"""The one loop that trains every backbone, as a classifier of the seen classes."""

import math
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

from hert.backbones.network import features_of
from hert.backbones.settings import BackboneSettings, TrainingSettings
from hert.backbones.table import build, describe, training_settings
from hert.compute import Compute, one_thread
from hert.errors import HertError
from hert.storage.weights import write_weights
from hert.training.checkpoints import resumable
from hert.training.optimisers import Sgd, batch_count, shuffled_batches

DIVERGED = 100  # training stops if its loss reaches this many times that of guessing


@one_thread()
def train(
    name: str,
    settings: BackboneSettings,
    inputs: np.ndarray,
    labels: np.ndarray,
    compute: Compute,
    checkpoint: Path,
    out: Path,
) -> None:
    """Write the trained weights to `out`. A killed run resumes from `checkpoint` to the same result."""
    if not describe(name).trains(settings):
        raise HertError(f"{name} has nothing to train with these settings")
    classes, targets = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise HertError(f"{name} needs training objects of at least two classes, and has {len(classes)}")
    section = training_settings(name, settings)

    def train_on(compute: Compute) -> None:
        device = compute.device
        with (
            torch.random.fork_rng([device] if device.type == "cuda" else []),
            torch.backends.cudnn.flags(enabled=True, deterministic=True),
        ):
            torch.manual_seed(settings.seed)
            backbone = build(name, settings)
            network = nn.ModuleDict({"backbone": backbone, "head": backbone.head(len(classes))}).to(device)
            trainer = Trainer(name, section, settings.seed, network, inputs, targets, device)
            steps = section.epochs * trainer.batches
            for step in resumable(steps, trainer.state(), checkpoint, f"training {name}"):
                trainer.step(step)
            trainer.settle_batch_norm()
        # Copies, since layers may share weights and safetensors refuses tensors that share memory.
        write_weights(out, {key: values.clone() for key, values in backbone.state_dict().items()})

    compute.or_cpu(train_on)


def _reseed(*keys: int) -> None:
    torch.manual_seed(np.random.SeedSequence(keys).generate_state(1)[0])


class Trainer:
    """A step's batch, rate and random numbers follow from its number, so a checkpoint need not hold them."""

    def __init__(
        self,
        name: str,
        settings: TrainingSettings,
        seed: int,
        network: nn.ModuleDict,
        inputs: np.ndarray,
        targets: np.ndarray,
        device: torch.device,
    ) -> None:
        self.name, self.settings, self.seed, self.network, self.device = name, settings, seed, network, device
        self.inputs, self.targets = torch.from_numpy(inputs), torch.from_numpy(targets).to(device)
        if device.type == "cuda" and inputs.nbytes < torch.cuda.mem_get_info(device)[0] / 3:
            self.inputs = self.inputs.to(device)
        self.batches = batch_count(len(inputs), settings.batch)
        self.loss_limit = DIVERGED * math.log(targets.max() + 1)
        self.loss = torch.zeros((), device=device)  # the highest loss of any step so far
        self._shuffle(0)
        trained = (parameter for parameter in network.parameters() if parameter.requires_grad)
        self.optimiser = Sgd(trained, settings.learning_rate, momentum=0.9, decay=settings.weight_decay)

    def step(self, step: int) -> None:
        epoch, batch = divmod(step, self.batches)
        if epoch != self.epoch:
            self._check_loss()
            self._shuffle(epoch)
        rows = self.order[batch]
        _reseed(self.seed, 1, step)
        decay = (1 + math.cos(math.pi * epoch / self.settings.epochs)) / 2
        self.optimiser.rate = self.settings.learning_rate * decay
        features = features_of(
            self.network["backbone"], self.inputs[rows].to(self.device), self.settings.augment
        )
        loss = F.cross_entropy(self.network["head"](features), self.targets[rows])
        loss.backward()
        self.optimiser.step()
        torch.maximum(self.loss, loss.detach(), out=self.loss)

    def settle_batch_norm(self) -> None:
        """Replace the running statistics, which lag behind a short training, by the final weights' own."""
        self._shuffle(self.settings.epochs - 1)  # a run may resume with no step left
        self._check_loss()
        # torch's `update_bn` would also wipe the statistics of norms that the backbone keeps in eval mode.
        backbone = self.network["backbone"]
        norms = [m for m in backbone.modules() if isinstance(m, _BatchNorm) and m.training]
        for norm in norms:
            norm.reset_running_stats()
            norm.momentum = None  # a plain mean over the batches
        with torch.no_grad():
            for rows in self.order if norms else ():
                backbone(self.inputs[rows].to(self.device))

    def state(self) -> list[Tensor]:
        return [*self.network.state_dict().values(), *self.optimiser.momenta, self.loss]

    def _shuffle(self, epoch: int) -> None:
        _reseed(self.seed, 0, epoch)
        self.epoch = epoch
        self.order = shuffled_batches(len(self.inputs), self.settings.batch, self.inputs.device)

    def _check_loss(self) -> None:
        """Not done at every step, as reading the loss makes a GPU wait."""
        if not (loss := float(self.loss)) <= self.loss_limit:
            raise HertError(
                f"the training of {self.name} diverged (loss {loss:.3g} in epoch {self.epoch + 1}); "
                f"lower its learning_rate from {self.settings.learning_rate}"
            )
