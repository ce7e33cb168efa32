"""The vote on coarse labels, and diffusion over the hyperedges."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from hert.methods.settings import HertPlusSettings
from hert.methods.sparse import Sparse

STEPS = 20
UNHEARD = 0.01  # the share of the vote that a class has when no neighbour is of it


def believed_labels(given: Tensor, votes: Tensor, classes: list[int], settings: HertPlusSettings) -> Tensor:
    """At each level, the unit vector of (given + doubt) x (the neighbours' votes), as in Bayes' rule.

    Rows are one-hot labels, level after level, with zeros for an unknown label, which the votes then fill.
    """
    levels = [
        normalize((own + settings.coarse_doubt) * (normalize(vote, p=1) + UNHEARD))
        for own, vote in zip(given.split(classes, dim=1), votes.split(classes, dim=1), strict=True)
    ]
    return torch.cat(levels, dim=1) * (settings.coarse_weight / len(levels) ** 0.5)


def links(index: Tensor, weights: Tensor) -> Sparse:
    """H + H', for the weighted incidence H: a vertex hears its hyperedge and the owners of its others."""
    own = torch.arange(len(index), device=index.device).repeat_interleave(index.shape[1])
    others = index.flatten()
    return Sparse(torch.cat([own, others]), torch.cat([others, own]), len(index), weights.flatten().repeat(2))


def diffuse(values: Tensor, graph: Sparse, alpha: float) -> Tensor:
    """Steps of Y = (1 - alpha) X + alpha P Y, where P is the graph with rows that add up to 1."""
    shares = alpha / graph.times(values.new_ones(len(values), 1)).clamp_min(1e-9)
    diffused = values
    for _ in range(STEPS):
        diffused = graph.times(diffused).mul_(shares).add_(values, alpha=1 - alpha)
    return diffused
