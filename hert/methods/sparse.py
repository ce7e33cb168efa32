"""A sparse matrix that multiplies dense ones."""

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag


class Sparse:
    """A matrix with values[i], or else 1, at (rows[i], columns[i]). Repeated places add up.

    `embedding_bag` is a compressed-row product that, unlike torch.sparse, is out of beta and sums in a fixed
    order on every device.
    """

    def __init__(self, rows: Tensor, columns: Tensor, height: int, values: Tensor | None = None) -> None:
        self.counts = torch.bincount(rows, minlength=height)
        self.starts = self.counts.cumsum(0) - self.counts
        order = rows.argsort(stable=True)
        self.columns = columns[order]
        self.values = torch.ones(len(rows), device=rows.device) if values is None else values[order]

    def times(self, dense: Tensor, column_weights: Tensor | None = None) -> Tensor:
        """self . diag(column_weights) . dense"""
        weights = self.values if column_weights is None else self.values * column_weights[self.columns]
        return embedding_bag(self.columns, dense, self.starts, mode="sum", per_sample_weights=weights)
