"""The layers that can be quantised: products of an activation and a stored weight."""

from dataclasses import dataclass

import numpy as np

from oarlock.engine.quantization.operands import argument
from oarlock.ir import Array, Graph, Node, Value
from oarlock.ir.regions import needed_nodes
from oarlock.ir.types import FLOAT32, INT8
from oarlock.operators import Operator

LARGEST_WEIGHT = 127
# With shorter sums, or fewer of them side by side, rounding the operands costs what the integer product saves.
_LEAST_DEPTH, _LEAST_WIDTH = 32, 8


@dataclass(frozen=True)
class Layer:
    node: Node
    input: Value
    weight: Value
    # The weight's axis of output channels.
    axis: int

    @property
    def gains_speed(self) -> bool:
        assert self.weight.data is not None
        channels = self.weight.data.shape[self.axis]
        width = channels // self.node.attrs.get("groups", 1)
        return bool(self.weight.data.size >= _LEAST_DEPTH * channels and width >= _LEAST_WIDTH)

    def integer_weight(self) -> tuple[Array, Array]:
        """The integers, and the scale of each channel."""
        data = self.weight.data
        assert data is not None
        peaks = np.abs(data).max(tuple(axis for axis in range(data.ndim) if axis != self.axis), keepdims=True)
        scales = np.where(peaks < np.finfo(FLOAT32).tiny * LARGEST_WEIGHT, np.float32(1), peaks)
        return np.rint(data / scales * LARGEST_WEIGHT).astype(INT8), scales.ravel()


def find_layers(program: Graph) -> list[Layer]:
    """Those in branches and loops are left out."""
    layers = []
    for node in needed_nodes(program):
        if (layout := _weight_layout(node)) is None:
            continue
        assert isinstance(node.op, Operator)
        x, weight = (argument(node, name) for name in node.op.operands[:2])
        is_stored = weight.data is not None and weight.dtype == FLOAT32 and weight.rank == layout[0]
        if is_stored and x.data is None and weight.data.size and np.isfinite(weight.data).all():
            layers.append(Layer(node, x, weight, layout[1]))
    return layers


def _weight_layout(node: Node) -> tuple[int, int] | None:
    """The rank of the weight, and its axis of output channels."""
    match node.op.name:
        case "conv2d" | "depthwise_conv2d":
            return 4, 0
        case "conv2d_transpose" if argument(node, "groups") == 1:
            return 4, 1
        case "matmul" | "legacy_matmul":
            return 2, 0 if argument(node, "transpose_y") else 1
        case "matmul_with_flatten" | "fc":
            return 2, 1
    return None
