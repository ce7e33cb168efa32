"""PointNet (Qi, Su, Mo and Guibas, 2017), with its input transform."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hert.backbones.network import Trainable
from hert.backbones.settings import PointNetSettings
from hert.training.layers import dense
from hert.training.precision import cpu_bfloat16


class PooledLayer(nn.Module):
    """max over points of relu(batch_norm(W x)), without a gradient through each point's W x.

    The batch statistics of W x follow from the mean m and covariance C of x: W m and diag(W C W').
    Batch norm is then one more linear map, and only the points that give a maximum need a gradient.
    This makes PointNet's training about four times faster.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs, outputs, bias=False)
        self.norm = nn.BatchNorm1d(outputs)

    def forward(self, x: Tensor) -> Tensor:
        objects, points, _ = x.shape
        flat = x.flatten(0, 1)
        mean, variance = self._statistics(flat)
        scale = self.norm.weight * (variance + self.norm.eps).rsqrt()
        weight = self.linear.weight * scale[:, None]
        first_points = torch.arange(objects, device=x.device)[:, None] * points
        winners = F.embedding(_winners(x.detach(), weight.detach()) + first_points, flat)
        return F.relu((winners * weight).sum(2) + self.norm.bias - mean * scale)

    def _statistics(self, x: Tensor) -> tuple[Tensor, Tensor]:
        running_mean, running_variance = (
            self.get_buffer("norm.running_mean"),
            self.get_buffer("norm.running_var"),
        )
        if not self.training:
            return running_mean, running_variance
        weight, centre = self.linear.weight, x.mean(0)
        mean = (weight * centre).sum(1)
        centred = x - centre.detach()  # the covariance's gradient with respect to the centre is zero
        variance = (weight @ (centred.T @ centred) * weight).sum(1).clamp(min=0) / len(x)
        batches = self.get_buffer("norm.num_batches_tracked").add_(1)
        rate = self.norm.momentum or 1 / int(batches)
        running_mean.lerp_(mean.detach(), rate)
        running_variance.lerp_(variance.detach() * (len(x) / (len(x) - 1)), rate)
        return mean, variance


def _winners(x: Tensor, weight: Tensor) -> Tensor:
    """For each object and output, the point with the highest W x."""
    if x.is_cuda:
        return (weight @ x.mT).argmax(2)
    # On the CPU, one object at a time keeps the products in the cache, and NumPy's argmax is the faster.
    # NumPy has no bfloat16, but floats that are not negative have the order of the integers with their bits.
    # Measured from the first point, the highest W x is never negative.
    weight, products = weight.to(x.dtype), x.new_empty(len(weight), x.shape[1])
    bits = products.view(torch.uint8).numpy().view(f"i{x.element_size()}")
    winners = x.new_empty(len(x), len(weight), dtype=torch.int64)
    for cloud, its_winners in zip(x, winners.numpy(), strict=True):
        torch.mm(weight, (cloud - cloud[0]).T, out=products)
        bits.argmax(1, out=its_winners)
    return winners


class CloudEncoder(nn.Module):
    """64, 128 and 1,024 values for each point, their maximum, and a dense layer of 512."""

    def __init__(self) -> None:
        super().__init__()
        self.each_point = nn.Sequential(dense(3, 64), dense(64, 128))
        self.pooled = PooledLayer(128, 1024)
        self.dense = dense(1024, 512)

    def forward(self, points: Tensor) -> Tensor:
        return self.dense(self.pooled(self.each_point(points.flatten(0, 1)).unflatten(0, points.shape[:2])))


class PointNet(Trainable):
    width = 512

    def __init__(self, settings: PointNetSettings) -> None:
        super().__init__()
        matrix = nn.Linear(256, 9)
        nn.init.zeros_(matrix.weight)
        matrix.bias.data = torch.eye(3).flatten()
        self.transform = nn.Sequential(CloudEncoder(), dense(512, 256), matrix, nn.Unflatten(1, (3, 3)))
        self.encoder = CloudEncoder()

    def head(self, classes: int) -> nn.Module:
        return nn.Sequential(dense(self.width, 256), nn.Dropout(0.3), nn.Linear(256, classes))

    def prepare(self, points: Tensor) -> Tensor:
        """Centred, and scaled to the unit ball."""
        centred = points - points.mean(1, keepdim=True)
        return centred / centred.norm(dim=2).amax(1).clamp(min=1e-12)[:, None, None]

    def augment(self, points: Tensor) -> Tensor:
        """Each axis is scaled by 2/3 to 3/2 and shifted by up to 0.2."""
        scale = points.new_empty(len(points), 1, 3).uniform_(2 / 3, 3 / 2)
        return points * scale + torch.empty_like(scale).uniform_(-0.2, 0.2)

    def encode(self, points: Tensor) -> Tensor:
        with cpu_bfloat16(self.training):
            return self.encoder(points @ self.transform(points))
