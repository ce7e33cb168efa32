"""Smoothing over the superposed hypergraph, or over a plain graph. No N x N operator is ever formed."""

from collections.abc import Iterator

import torch
from torch import Tensor

from hert.compute import Compute
from hert.methods.inputs import one_hot
from hert.methods.neighbours import Neighbours, blocks, smallest, squared_lengths
from hert.methods.sparse import Sparse


class Hypergraph:
    """An entangled hyperedge per vertex, holding its k nearest, then a coherent one per coarse class.

    With `power` p, smoothing is Dv^(p-1) H De^-1 H' Dv^-p: equation 6 for 1/2, and plain means for 0.
    Without coarse `classes` there are entangled hyperedges only.
    """

    def __init__(
        self, neighbours: Neighbours, coarse: Tensor, classes: tuple[int, ...], power: float = 0.5
    ) -> None:
        self.neighbours, self.classes, self.power = neighbours, classes, power
        count, k = neighbours.index.shape
        every = torch.arange(count, device=neighbours.index.device)
        vertices, edges = [neighbours.index.flatten()], [every.repeat_interleave(k)]
        for level in range(len(classes)):
            known = every[coarse[:, level] >= 0]
            vertices.append(known)
            edges.append(count + sum(classes[:level]) + coarse[known, level])
        self.incidence = Sparse(torch.cat(vertices), torch.cat(edges), count)
        self.members = Sparse(torch.cat(edges), torch.cat(vertices), count + sum(classes))
        self._summed: tuple[Tensor, Tensor] | None = None

    def smooth(self, values: Tensor) -> Tensor:
        spread = self.incidence.times(self._edge_sums(values), 1 / self.members.counts)
        return spread * self.incidence.counts[:, None] ** (self.power - 1.0)

    def smooth_new(
        self, values: Tensor, new_values: Tensor, new_points: Tensor, coarse: Tensor, compute: Compute
    ) -> Tensor:
        """The rows that new vertices would get, each as the only newcomer. `new_points` places them.

        A newcomer brings its own hyperedge, and joins those of its coarse classes and of the vertices
        that it is near enough to. No vertex leaves a hyperedge, and the others keep their degrees.
        """
        if self._summed is None or self._summed[0] is not values:  # kept, as queries often come singly
            self._summed = values, self._edge_sums(values)
        sums, sizes = self._summed[1], self.members.counts + 1
        weights = self.incidence.counts ** -float(self.power)
        k = self.neighbours.index.shape[1]
        smoothed = torch.empty_like(new_values)
        for rows, closest, reached in _newcomers(self.neighbours, new_points, compute):
            labels = [one_hot(coarse[rows, level], count) for level, count in enumerate(self.classes)]
            joined = torch.cat([reached, *labels], dim=1)
            degree = 1 + joined.sum(dim=1, keepdim=True)
            shares = joined / sizes
            own = new_values[rows] * degree**-self.power * (1 / k + shares.sum(dim=1, keepdim=True))
            near = (values[closest] * weights[closest, None]).sum(dim=1) / k
            smoothed[rows] = (own + near + shares @ sums) * degree ** (self.power - 1)
        return smoothed

    def _edge_sums(self, values: Tensor) -> Tensor:
        return self.members.times(values, self.incidence.counts ** -float(self.power))


class Graph:
    """A GCN's smoothing, D^-1/2 A D^-1/2. A joins two vertices if either is among the other's k nearest."""

    def __init__(self, neighbours: Neighbours) -> None:
        self.neighbours = neighbours
        count = len(neighbours.index)
        own, other = neighbours.index[:, :1], neighbours.index
        pairs = torch.cat([own * count + other, other * count + own]).unique()
        self.adjacency = Sparse(pairs // count, pairs % count, count)
        self.weights = self.adjacency.counts**-0.5

    def smooth(self, values: Tensor) -> Tensor:
        return self.adjacency.times(values, self.weights) * self.weights[:, None]

    def smooth_new(
        self, values: Tensor, new_values: Tensor, new_points: Tensor, coarse: Tensor, compute: Compute
    ) -> Tensor:
        """As `Hypergraph.smooth_new`."""
        smoothed = torch.empty_like(new_values)
        for rows, closest, reached in _newcomers(self.neighbours, new_points, compute):
            adjacent = reached.scatter(1, closest, 1.0)
            weight = (1 + adjacent.sum(dim=1, keepdim=True)) ** -0.5
            smoothed[rows] = (new_values[rows] * weight + (adjacent * self.weights) @ values) * weight
        return smoothed


def _newcomers(
    neighbours: Neighbours, new_points: Tensor, compute: Compute
) -> Iterator[tuple[slice, Tensor, Tensor]]:
    """Blocks of newcomers: their k - 1 nearest points, and 1 for each point whose k nearest they enter."""
    points = neighbours.points
    lengths = squared_lengths(points)
    for rows in blocks(len(new_points), len(points), compute):
        distances = torch.addmm(lengths, new_points[rows], points.T, alpha=-2)
        distances += squared_lengths(new_points[rows])[:, None]
        closest = smallest(distances, neighbours.index.shape[1] - 1)[1]
        yield rows, closest, (distances < neighbours.squared_distance[:, -1]).float()
