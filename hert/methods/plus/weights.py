"""How much each modality counts, judged by how well its neighbours hold up elsewhere.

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
CLASS_SIZE, FULL_AGREEMENT = 10, 0.75
STEEPNESS = 8  # of the weight's fall below each of those
FULL_NOVELTY = 0.12  # below this, the weight falls in proportion
LEAST_SKILL = 1 / 3  # of the best modality's gain over chance
FEW = 12  # among about so many objects, chance decides as much as merit, and weights even out


def informative(modalities: Sequence[Tensor], labels: Tensor) -> Tensor:
    """False for a modality whose nearest neighbours share a label hardly more often than by chance.

    Such a one may be firmly clustered by something else, which no test without labels can notice.
    Labels are -1 where unknown.
    """
    rows = (labels >= 0).nonzero()[:SAMPLE, 0]
    if len(rows) < 2:
        return labels.new_ones(len(modalities), dtype=torch.bool)
    known = labels[rows]
    closest = torch.stack([(p[rows] @ p[rows].T).fill_diagonal_(-2).argmax(dim=1) for p in modalities])
    chance = (known.bincount() / len(known)).square().sum()
    skill = (known[closest] == known).float().mean(dim=1) - chance
    too_few_to_tell = skill.max() < 2 / len(rows) ** 0.5  # four standard errors, at least
    return (skill >= LEAST_SKILL * skill.max()) | too_few_to_tell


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
    shares = (
        held / held[best] / FULL_SUPPORT,
        spreads[best] / spreads / FULL_NARROWNESS,
        _agreement(halves, int(best)) / FULL_AGREEMENT,
    )
    return torch.stack(shares).clamp_max(1).prod(dim=0)


def _agreement(halves: Tensor, best: int) -> Tensor:
    """The wider neighbours that each modality shares with the best, against those its own halves share.

    A backbone that was trained on other classes forms firm clusters, but not the ones that the best sees.
    """
    nearest = halves.topk(min(CLASS_SIZE, halves.shape[-1] - 1)).indices
    near = torch.zeros_like(halves).scatter_(3, nearest, 1)
    with_best = (near * near[best].flip(0)).sum(dim=(1, 2, 3))
    return (with_best + 1) / ((near * near.flip(1)).sum(dim=(1, 2, 3)) + 1)


def _novelty(halves: Tensor, covariance: Tensor, weights: Tensor) -> Tensor:
    """What each modality adds to the others: near 0 for a poorer copy of one, and at most 1.

    These are the non-negative coefficients of Fisher's discriminant between neighbours and all pairs.
    """
    support = _support(torch.tensordot(weights, halves, dims=1), halves)
    coefficients = torch.ones_like(support)
    for _ in range(200):
        coefficients *= support / (covariance @ coefficients)
    return coefficients / coefficients.max()
