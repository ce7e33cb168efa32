"""How much each modality counts."""

from collections.abc import Sequence

import torch
from torch import Tensor

from hert.compute import Compute
from hert.methods.neighbours import nearest


def modality_weights(modalities: Sequence[Tensor], fine: Tensor, coarse: Tensor, compute: Compute) -> Tensor:
    """Weights in proportion to mistakes^-2, where a mistake is a nearest neighbour of another class.

    Training objects are judged by their fine class. A backbone that was trained on them looks too good there,
    so the others are judged by their coarse class, and the two counts meet in a geometric mean.
    Without any label the weights are equal. Labels are -1 where unknown.
    """
    closest = torch.stack(
        [nearest(points, min(2, len(points)), compute).index[:, -1] for points in modalities]
    )
    seen, known = fine >= 0, coarse >= 0
    mistakes = [seen & (fine[closest] != fine)] if seen.any() else []
    if known[~seen].any():
        mistakes.append(~seen & (known & known[closest] & (coarse[closest] != coarse)).any(dim=2))
    if not mistakes:
        mistakes = [torch.zeros_like(closest)]
    counts = torch.stack(mistakes).sum(dim=2) + 2.0  # so that a mistake or two among few decide little
    return (-2 * counts.log().mean(dim=0)).softmax(dim=0)
