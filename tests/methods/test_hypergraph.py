import numpy as np
import pytest
import torch

from hert.compute import Compute
from hert.methods import neighbours
from hert.methods.hypergraph import Graph, Hypergraph
from hert.methods.neighbours import nearest, smallest

CPU = Compute.choose("cpu")
COUNT, K, CLASSES = 40, 5, (2, 5)


@pytest.fixture
def points():
    """The last lies amid the others."""
    points = torch.randn(COUNT + 1, 6, generator=torch.Generator().manual_seed(0))
    points[-1] *= 0.2
    return points


@pytest.fixture
def coarse():
    """Two levels, some labels unknown, and one class without members."""
    labels = np.random.default_rng(0).integers(-1, (2, 4), size=(COUNT + 1, 2))
    labels[-1] = 1, -1
    return torch.from_numpy(labels)


def dense_incidence(points, coarse, classes):
    order = torch.cdist(points, points).argsort(dim=1)[:, :K]
    edges = [[v in row for v in range(len(points))] for row in order.tolist()]
    edges += [(coarse[:, level] == c).tolist() for level, count in enumerate(classes) for c in range(count)]
    return torch.tensor(edges).float().T


def dense_operator(incidence, degrees, power):
    incidence = incidence[:, incidence.sum(dim=0) > 0]
    edge_means = incidence @ torch.diag(1 / incidence.sum(dim=0)) @ incidence.T
    return torch.diag(degrees ** (power - 1)) @ edge_means @ torch.diag(degrees**-power)


@pytest.mark.parametrize(("classes", "power"), [(CLASSES, 0.5), ((), 0.5), ((), 0)])
def test_smoothing_is_equation_6(points, coarse, classes, power):
    incidence = dense_incidence(points, coarse, classes)
    expected = dense_operator(incidence, incidence.sum(dim=1), power) @ points
    graph = Hypergraph(nearest(points, K, CPU), coarse, classes, power)
    torch.testing.assert_close(graph.smooth(points), expected)


def test_gcn_smoothing_is_the_normalised_adjacency(points, coarse):
    incidence = dense_incidence(points, coarse, ())
    adjacency = incidence.maximum(incidence.T)
    scale = torch.diag(adjacency.sum(dim=1) ** -0.5)
    torch.testing.assert_close(
        Graph(nearest(points, K, CPU)).smooth(points), scale @ adjacency @ scale @ points
    )


@pytest.mark.parametrize("power", [0.5, 0])
def test_a_newcomer_joins_the_hyperedges_that_a_refit_would_give_it(points, coarse, power):
    old, new = points[:-1], points[-1:]
    before, after = dense_incidence(old, coarse[:-1], CLASSES), dense_incidence(points, coarse, CLASSES)
    incidence = after.clone()
    incidence[:-1, :COUNT] = before[:, :COUNT]  # nobody leaves
    degrees = torch.cat([before.sum(dim=1), after[-1:].sum(dim=1)])
    assert after[-1, :COUNT].any()

    graph = Hypergraph(nearest(old, K, CPU), coarse[:-1], CLASSES, power)
    expected = dense_operator(incidence, degrees, power)[-1:] @ points
    torch.testing.assert_close(graph.smooth_new(old, new, new, coarse[-1:], CPU), expected)


def test_neighbours_are_exact_across_blocks_and_start_with_the_point_itself(monkeypatch):
    monkeypatch.setitem(neighbours.BLOCK_ENTRIES, "cpu", 1)
    points = torch.randn(700, 4, generator=torch.Generator().manual_seed(0))
    points[690:] = points[0]
    found = nearest(points, 3, CPU)
    distances = torch.cdist(points.double(), points.double()).square().float()
    assert found.index[:, 0].tolist() == list(range(700))
    torch.testing.assert_close(found.squared_distance, distances.sort().values[:, :3])
    torch.testing.assert_close(distances.gather(1, found.index), found.squared_distance)


@pytest.mark.parametrize("columns", [7, 1024, 1055])
def test_smallest_is_topk(columns):
    values = torch.randn(200, columns, generator=torch.Generator().manual_seed(0))
    assert torch.equal(smallest(values, 7)[1], values.topk(7, largest=False).indices)
