"""How much each modality counts, judged without labels by how well neighbours hold up elsewhere.

Each modality is cut into two halves, its odd and its even principal axes. Neighbours are always found in one
half and judged in the other, so that no modality can vouch for its own noise.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize

SAMPLE = 2048  # objects enough to judge a modality
NEAREST = 3
FULL_SUPPORT, FULL_NARROWNESS = 0.7, 0.75  # a modality that comes so near to the best counts as much
STEEPNESS = 8  # of the weight's fall below that
FULL_NOVELTY = 0.12  # below this, the weight falls in proportion
FEW = 12  # among about so many objects, chance decides as much as merit, and weights even out


def modality_weights(modalities: Sequence[Tensor]) -> Tensor:
    """Weights that add up to 1. Each modality is given as centred rows along its principal axes."""
    count = min(len(modalities[0]), SAMPLE)
    weights = modalities[0].new_full((len(modalities),), (FEW / max(count, 1)) ** 2)
    if count > NEAREST:
        halves = torch.stack([_halves(points[:count]) for points in modalities])
        whole = halves.mean(dim=1).flatten(1)
        covariance = (whole @ whole.T / count**2).clamp_min(1e-12)
        earned = _merit(halves, covariance.diagonal().sqrt()) ** STEEPNESS
        weights += earned * (_novelty(halves, covariance, earned) / FULL_NOVELTY).clamp_max(1)
    return weights / weights.sum()


def _halves(points: Tensor) -> Tensor:
    """2 x N x N: the cosines of different objects in each half."""
    halves = (normalize(points[:, start::2]) for start in (0, 1))
    return torch.stack([(half @ half.T).fill_diagonal_(0) for half in halves])


def _support(finder: Tensor, judges: Tensor) -> Tensor:
    """For each judge, the mean cosine of the pairs that are nearest in the finder's other half."""
    pairs = finder.topk(NEAREST).indices.flip(0)
    return judges.gather(3, pairs.expand(len(judges), -1, -1, -1)).mean(dim=(1, 2, 3)).clamp_min(1e-6)


def _merit(halves: Tensor, spreads: Tensor) -> Tensor:
    """How near each modality's neighbours are, both in itself and in the best one, whose merit is 1.

    Widely spread cosines mean few dimensions, in which objects are near by chance. So the best modality is
    the one whose neighbours stand out most from a narrow spread, and a wider spread lowers the merit.
    Support alone would not do: among variants of one part, even a poor modality finds the nearest.
    """
    support = torch.stack([_support(finder, halves) for finder in halves])
    best = (support.diagonal() / (spreads**2 + 1e-3)).argmax()
    held = torch.minimum(support[:, best], support.diagonal())
    return (held / held[best] / FULL_SUPPORT).clamp_max(1) * (
        spreads[best] / spreads / FULL_NARROWNESS
    ).clamp_max(1)


def _novelty(halves: Tensor, covariance: Tensor, weights: Tensor) -> Tensor:
    """What each modality adds to the others: near 0 for a poorer copy of one, and at most 1.

    These are the non-negative coefficients of Fisher's discriminant between neighbours and all pairs.
    """
    support = _support(torch.tensordot(weights, halves, dims=1), halves)
    coefficients = torch.ones_like(support)
    for _ in range(200):
        coefficients *= support / (covariance @ coefficients)
    return coefficients / coefficients.max()
