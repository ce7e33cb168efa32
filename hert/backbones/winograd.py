"""A 3 x 3 convolution in a quarter of the multiplications: F(4 x 4, 3 x 3) of Lavin and Gray (2016).

For each 6 x 6 tile d of the input, a 4 x 4 tile of the output is A [(G g G') * (B d B')] A'.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

B = [
    [4, 0, -5, 0, 1, 0],
    [0, -4, -4, 1, 1, 0],
    [0, 4, -4, -1, 1, 0],
    [0, -2, -1, 2, 1, 0],
    [0, 2, -1, -2, 1, 0],
    [0, 4, 0, -5, 0, 1],
]
G_TIMES_24 = [[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]
A = [[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]]


class Winograd:
    """Stride 1 and padding 1, with fixed weights. It pays where channels are many."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        matrices = (weight.new_tensor(rows) for rows in (B, G_TIMES_24, A))
        self.into, filters, self.back = (torch.kron(matrix, matrix) for matrix in matrices)
        self.weights = (filters / 24**2 @ weight.permute(2, 3, 1, 0).reshape(9, -1)).view(36, -1, len(weight))
        self.bias = bias

    def __call__(self, x: Tensor) -> Tensor:
        images, channels, height, width = x.shape
        padded = F.pad(x.permute(0, 2, 3, 1), (0, 0, 1, 1 + -width % 4, 1, 1 + -height % 4))
        tiles = padded.unfold(1, 6, 4).unfold(2, 6, 4).permute(4, 5, 0, 1, 2, 3)
        products = (self.into @ tiles.reshape(36, -1)).view(36, -1, channels) @ self.weights
        blocks = (self.back @ products.view(36, -1)).view(4, 4, *tiles.shape[2:5], -1)
        y = blocks.permute(2, 3, 0, 4, 1, 5).reshape(images, 4 * tiles.shape[3], 4 * tiles.shape[4], -1)
        return (y[:, :height, :width] + self.bias).permute(0, 3, 1, 2)
