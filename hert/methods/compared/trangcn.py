"""TranGCN, as the HERT paper describes it: a transformer over modalities that attends to a label graph."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, leaky_relu

from hert.methods.compared.inductive import Encoder, Examples, Losses, fit_inductive
from hert.methods.compared.settings import TranGCNSettings
from hert.methods.inputs import one_hot
from hert.methods.task import Fitted, Run, Task
from hert.training.optimisers import Adam

LAYERS = 2
HEADS = 4


def label_levels(examples: Examples) -> list[Tensor]:
    """One-hot labels for each coarse level and then the fine one; a row of zeros where unknown."""
    coarse = [
        one_hot(examples.coarse[:, level], count) for level, count in enumerate(examples.coarse_classes)
    ]
    return [*coarse, one_hot(examples.fine, examples.fine_classes)]


def label_graph(levels: Sequence[Tensor]) -> Tensor:
    """D^-1/2 (A + I) D^-1/2, where A links each label to its parent and its children."""
    labels = torch.cat(list(levels), dim=1)
    depth = torch.cat([torch.full_like(level[0], number) for number, level in enumerate(levels)])
    linked = (labels.T @ labels > 0) & ((depth[:, None] - depth).abs() == 1)
    adjacency = linked.float().fill_diagonal_(1)
    scale = adjacency.sum(1).rsqrt()
    return scale[:, None] * adjacency * scale


class Layer(nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        heads = math.gcd(width, HEADS)
        self.self_attention = nn.TransformerEncoderLayer(width, heads, hidden, dropout=0, batch_first=True)
        self.convolution = nn.Linear(width, width)
        self.cross_attention = nn.MultiheadAttention(width, heads)
        self.norm = nn.LayerNorm(width)

    def forward(self, tokens: Tensor, nodes: Tensor, graph: Tensor) -> tuple[Tensor, Tensor]:
        tokens = self.self_attention(tokens)
        nodes = nodes + leaky_relu(self.convolution(graph @ nodes))
        # All objects attend to the same nodes, so their tokens are one list of queries.
        attended = self.cross_attention(tokens.flatten(0, 1), nodes, nodes)[0]
        return self.norm(tokens + attended.view_as(tokens)), nodes


class TranGCN(nn.Module):
    def __init__(self, examples: Examples, settings: TranGCNSettings) -> None:
        super().__init__()
        self.graph = nn.Buffer(label_graph(label_levels(examples)))
        self.shares = nn.Buffer(examples.shares)
        self.nodes = nn.Parameter(torch.randn(len(self.graph), settings.code))
        self.tokenisers = nn.ModuleList(nn.Linear(width, settings.code) for width in examples.widths)
        self.layers = nn.ModuleList(Layer(settings.code, settings.hidden) for _ in range(LAYERS))

    def forward(self, features: Sequence[Tensor]) -> Tensor:
        return self.encode(features)[0]

    def encode(self, features: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """Each object's mean token, and the labels' nodes."""
        tokens = torch.stack([layer(x) for layer, x in zip(self.tokenisers, features, strict=True)], dim=1)
        nodes: Tensor = self.nodes
        for layer in self.layers:
            tokens, nodes = layer(tokens, nodes, self.graph)
        return self.shares @ tokens, nodes

    def loss(self, batch: Examples) -> Tensor:
        """Binary cross-entropy of embedding . node / sqrt(width), 0 at a level where the label is unknown."""
        embedding, nodes = self.encode(batch.features)
        levels = label_levels(batch)
        known = torch.cat([level.sum(1, keepdim=True).expand_as(level) for level in levels], dim=1)
        logits = embedding @ nodes.T / nodes.shape[1] ** 0.5
        return binary_cross_entropy_with_logits(logits, torch.cat(levels, dim=1), weight=known)


def fit(task: Task, run: Run) -> Fitted:
    settings: TranGCNSettings = run.settings

    def learn(examples: Examples) -> tuple[Encoder, Losses]:
        model = TranGCN(examples, settings).to(run.compute.device)
        optimiser = Adam(model.parameters(), settings.learning_rate)
        return model, {"TranGCN": examples.minimise(model, [optimiser], run, "TranGCN")}

    return fit_inductive(task, run, learn)
