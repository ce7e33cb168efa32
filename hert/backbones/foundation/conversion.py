"""Our DINOv2 -> an ONNX graph of its layers for one view, whose matrix products take eight-bit numbers.

A few channels of a transformer's tokens are far larger than the rest, and would leave those no digits. So
all tokens are turned by one rotation, which spreads every channel over all and folds into the weights.
"""

from typing import Any

import numpy as np
import torch
from onnx import NodeProto, TensorProto, helper, numpy_helper
from torch import nn

from hert.backbones.foundation.dino import Dino
from hert.backbones.foundation.vit import Block
from hert.backbones.hub import complete
from hert.backbones.settings import FoundationSettings
from hert.compute import one_thread

# Without VNNI, a CPU adds pairs of products in 16 bits. Weights up to 127 would often overflow them.
LARGEST_WEIGHT = 96
GELU_ZERO = 44  # the byte that stands for 0 after GELU, which reaches down to -0.17
RUNTIME_OPERATORS = {"DynamicQuantizeMatMul", "FusedMatMul", "MatMulIntegerToFloat"}  # ONNX Runtime's own

Layer = tuple[np.ndarray, np.ndarray]  # inputs x outputs, and the bias


@one_thread()
@torch.no_grad()
def convert(settings: FoundationSettings) -> dict[str, np.ndarray]:
    """The arrays for `tokens_of`, and the graph from its tokens and counts to a unit vector."""
    with complete(settings.model):
        dino = Dino(settings)
    turn, graph = _rotation(len(dino.gain)), _Graph()
    x = graph.node("Concat", dino.class_token.numpy() @ turn, "tokens", axis=0)
    bias = graph.node("Log", graph.node("Concat", np.ones(1, np.float32), "counts", axis=0))
    for block in dino.blocks.each:
        x = graph.block(block, turn, x, bias, is_last=block is dino.blocks.each[-1])
    x = graph.node("MatMul", x, turn.T)
    x = graph.node("LayerNormalization", x, dino.gain.numpy(), dino.shift.numpy(), epsilon=dino.epsilon)
    return {
        "layers": np.frombuffer(graph.serialised(graph.node("LpNormalization", x)), np.uint8),
        "kernel": dino.patches.kernel.numpy() @ turn,
        "positions": (dino.patches.positions + dino.patches.bias).numpy() @ turn,
        "regions": dino.patches.regions.numpy(),
        "size": np.array(dino.size),
    }


def _rotation(width: int) -> np.ndarray:
    """It shifts the phase of every frequency but the mean's, so a norm without gains commutes with it."""
    phases = np.exp(2j * np.pi * np.random.RandomState(0).random_sample(width // 2 + 1))
    phases[[0, -1]] = 1
    return np.fft.irfft(np.fft.rfft(np.eye(width)) * phases, width).astype(np.float32)


def _reading(layer: nn.Linear, turn: np.ndarray) -> Layer:
    return turn.T @ layer.weight.numpy().T, layer.bias.numpy()


def _writing(layer: nn.Linear, turn: np.ndarray) -> Layer:
    return layer.weight.numpy().T @ turn, layer.bias.numpy() @ turn


def _quantised(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The bytes, and the scale of each output."""
    scales = np.abs(weight).max(0).clip(1e-12) / np.float32(LARGEST_WEIGHT)
    return np.round(weight / scales).astype(np.int8), scales


class _Graph:
    """Values go by their names."""

    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """An input that is not a name becomes a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        domain, output = "com.microsoft" * (operator in RUNTIME_OPERATORS), f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], domain=domain, **attributes))
        return output

    def block(self, block: Block, turn: np.ndarray, x: str, bias: str, is_last: bool) -> str:
        """As `Block.forward`. The last block finishes only the class token."""
        node, width = self.node, len(turn)

        def normed(x: str) -> str:
            return node("LayerNormalization", x, np.ones(width, np.float32), epsilon=block.epsilon)

        def by_head(x: str, layer: Layer) -> str:
            heads = node("Reshape", self._linear(x, layer), [0, block.heads, -1])
            return node("Transpose", heads, perm=[1, 0, 2])

        layers = zip(*(np.split(each, 3, -1) for each in _reading(block.qkv, turn)), strict=True)
        asking = asked = normed(x)
        if is_last:
            x, asking = (node("Gather", each, [0]) for each in (x, asking))
        query, key, value = map(by_head, (asking, asked, asked), layers)
        scores = node("FusedMatMul", query, key, transB=1, alpha=(block.heads / width) ** 0.5)
        attended = node("MatMul", node("Softmax", node("Add", scores, bias)), value)
        attended = node("Flatten", node("Transpose", attended, perm=[1, 0, 2]))
        x = node("Add", x, self._linear(attended, _writing(block.mix, turn)))
        widened = node("Gelu", self._linear(normed(x), _reading(block.widen, turn)), approximate=block.gelu)
        return node("Add", x, self._after_gelu(widened, _writing(block.narrow, turn)))

    def serialised(self, output: str) -> bytes:
        inputs, outputs = (
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names]
            for names in (["tokens", "counts"], [output])
        )
        graph = helper.make_graph(self._nodes, "dino", inputs, outputs, self._constants)
        sets = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=sets, ir_version=9).SerializeToString()

    def _linear(self, x: str, layer: Layer) -> str:
        return self.node("DynamicQuantizeMatMul", x, *_quantised(layer[0]), "", layer[1])

    def _after_gelu(self, x: str, layer: Layer) -> str:
        """No rotation passes through GELU, so here each token has a scale of its own."""
        node, (weights, scales), zero = self.node, _quantised(layer[0]), np.uint8(GELU_ZERO)
        largest = node("Max", node("ReduceMax", x, [1], keepdims=0), np.float32(1))
        steps = node("Div", largest, np.float32(255 - GELU_ZERO))
        x = node("QuantizeLinear", x, steps, node("Expand", zero, node("Shape", steps)), axis=0)
        x = node("MatMulIntegerToFloat", x, weights, np.float32(1), scales, zero)
        return node("Add", node("Mul", x, node("Unsqueeze", steps, [1])), layer[1])

    def _constant(self, value: np.ndarray | list[int]) -> str:
        array = np.asarray(value, np.int64 if isinstance(value, list) else None)
        self._constants.append(numpy_helper.from_array(array, f"constant{len(self._constants)}"))
        return self._constants[-1].name
