"""Exact nearest neighbours, a block of distances at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from hert.compute import Compute
from hert.errors import HertError
from hert.progress import progress

BLOCK_ENTRIES = {"cpu": 2**23, "cuda": 2**27}
FEWEST_ROWS = {"cpu": 128, "cuda": 512}  # a product of fewer rows is slowed by reading the points
GROUP = 32


@dataclass(frozen=True)
class Neighbours:
    """A row for each point, the nearest first."""

    points: Tensor
    index: Tensor
    squared_distance: Tensor


def require_neighbours(k: int, count: int) -> None:
    if k > count:
        raise HertError(f"k is {k}, but there are only {count} objects: set k to {count} or less")


def nearest(points: Tensor, k: int, compute: Compute) -> Neighbours:
    """Each point's k nearest by Euclidean distance. The first is itself, even where it has copies."""
    require_neighbours(k, len(points))
    lengths = squared_lengths(points)

    def search(rows: slice) -> tuple[Tensor, Tensor]:
        distances = torch.addmm(lengths, points[rows], points.T, alpha=-2)
        distances.diagonal(rows.start).fill_(-torch.inf)
        found, index = smallest(distances, k)
        return index, (found + lengths[rows, None]).clamp_min(0)

    pieces = list(blocks(len(points), len(points), compute))
    found = list(progress(compute.map(search, pieces), "nearest neighbours", len(pieces)))
    return Neighbours(points, *(torch.cat(column) for column in zip(*found, strict=True)))


def blocks(count: int, columns: int, compute: Compute) -> Iterator[slice]:
    """Runs of rows whose distances to `columns` points take little memory."""
    rows = max(FEWEST_ROWS[compute.device.type], BLOCK_ENTRIES[compute.device.type] // columns)
    return (slice(start, min(start + rows, count)) for start in range(0, count, rows))


def squared_lengths(points: Tensor) -> Tensor:
    return torch.linalg.vector_norm(points, dim=1).square()


def smallest(values: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """`topk` of each row, several times faster on long rows.

    The columns are cut into groups. The k smallest values must lie in the k groups with the smallest minima,
    or in the few columns left over, so only those are searched.
    """
    rows, columns = values.shape
    groups = columns // GROUP
    if groups < 4 * k:
        return values.topk(k, largest=False)
    minima = values[:, : groups * GROUP].unflatten(1, (GROUP, groups)).amin(dim=1)
    best = minima.topk(k, largest=False, sorted=False).indices
    members = best[:, :, None] + groups * torch.arange(GROUP, device=values.device)
    rest = torch.arange(groups * GROUP, columns, device=values.device).expand(rows, -1)
    candidates = torch.cat([members.flatten(1), rest], dim=1)
    found, position = values.gather(1, candidates).topk(k, largest=False)
    return found, candidates.gather(1, position)
