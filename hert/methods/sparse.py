"""A sparse matrix that multiplies dense ones."""

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag


class Sparse:
    """A matrix of ones at (rows[i], columns[i]).

    `embedding_bag` is a compressed-row product that, unlike torch.sparse, is out of beta and sums in a fixed
    order on every device.
    """

    def __init__(self, rows: Tensor, columns: Tensor, height: int) -> None:
        self.counts = torch.bincount(rows, minlength=height)
        self.starts = self.counts.cumsum(0) - self.counts
        self.columns = columns[rows.argsort(stable=True)]

    def times(self, dense: Tensor, column_weights: Tensor) -> Tensor:
        """self . diag(column_weights) . dense"""
        weights = column_weights[self.columns].to(dense.dtype)
        return embedding_bag(self.columns, dense, self.starts, mode="sum", per_sample_weights=weights)
