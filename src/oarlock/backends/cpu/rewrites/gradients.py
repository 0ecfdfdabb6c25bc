"""Puts the gradients of layers into the forms that their kernels take."""

import math

from oarlock import primitives as p
from oarlock.backends.cpu.rewrites.layers import KernelOp
from oarlock.backends.device_neutral.copies import has_strides, in_memory_order, with_strides
from oarlock.backends.device_neutral.estimates import typical
from oarlock.backends.device_neutral.views import viewed
from oarlock.ir import Graph, Node, Value
from oarlock.ir.builder import active_builder
from oarlock.ir.sizes import product
from oarlock.ir.types import FLOAT32, static_shape
from oarlock.primitives.windows import with_padding

# `filter_gradient`, with a first axis that has the sums of each chunk of pixels.
filter_sums, depthwise_sums = KernelOp("filter_sums"), KernelOp("depthwise_sums")

# A task keeps this many sums in the second-level cache.
MOST_SUMS_OF_A_TASK = 48 << 10
_ENOUGH_TASKS, _LEAST_PIXELS_OF_A_CHUNK = 32, 256
_FEW_CHANNELS = 8
_POINTWISE = {"window": (1, 1), "strides": (1, 1), "dilations": (1, 1), "padding": (0, 0), "groups": 1}


def sum_in_chunks(graph: Graph, node: Node) -> Value | None:
    """A weight's gradient is a small result of a long sum, so threads share the sum. Its chunks are the same for any
    number of them."""
    if _is_weight_gradient(node):
        a, b = node.inputs
        x, g = (p.reshaped(rows, (1, 1, *rows.shape[-2:])) for rows in (p.swap_axes(a, -1, -2), b))
        return p.reshaped(p.filter_gradient(x, g, **_POINTWISE), node.output.shape)
    if node.op is not p.filter_gradient:
        return None
    (x, g), attrs, type = node.inputs, dict(node.attrs), node.output.type
    is_depthwise = type.shape[2:] == (1, attrs["groups"]) != (1, 1)
    if attrs["groups"] == 1 and typical(x.shape[3]) < _FEW_CHANNELS and attrs["window"][1] > 1:
        # The taps of a row of a thin image then lie side by side, and are enough to fill a tile.
        x, attrs["padding"] = in_memory_order(with_padding(x, {**attrs, "size": g.shape[1:3]}, 0)), (0, 0)
    tasks = math.ceil(typical(type.count) / MOST_SUMS_OF_A_TASK)
    chunks = max(min(_ENOUGH_TASKS // max(tasks, 1), typical(product(g.shape[:3])) // _LEAST_PIXELS_OF_A_CHUNK), 1)
    operands = [with_strides(value, [3], True) for value in (x, g)]
    op = depthwise_sums if is_depthwise else filter_sums
    sums = active_builder().record(op, operands, attrs, type.with_shape((chunks, *type.shape)))
    return p.reshaped(p.sum_to(sums, (1, *type.shape)), type.shape)


def _is_weight_gradient(node: Node) -> bool:
    """Whether it is one product, down the columns of two matrices that both lie row by row."""
    if node.op is not p.matmul or node.output.dtype != FLOAT32 or static_shape(node.output.shape) is None:
        return False
    (a, b), last = node.inputs, node.output.rank - 1
    if product(node.output.shape[:-2]) != 1 or 1 in a.shape[-2:] or any(viewed(x).data is not None for x in (a, b)):
        return False
    return has_strides(a, [last - 1], True) and has_strides(b, [last], True)


def straighten_pool(graph: Graph, node: Node) -> Value | None:
    if node.op is not p.pool_gradient:
        return None
    operands = [with_strides(value, [3], True) for value in node.inputs]
    return None if operands == node.inputs else p.pool_gradient(*operands, **node.attrs)


def repeat_centring(graph: Graph) -> None:
    """Each reader of a tensor less its mean subtracts for itself, where the tensor is in memory anyway."""
    nodes = []
    for node in graph.nodes:
        nodes.append(node)
        if node.op is not p.subtract or node.output in graph.outputs:
            continue
        (x, mean), result = node.inputs, node.output
        readers = list(dict.fromkeys(result.users))
        is_stored = x.node is None or len(x.users) > 1
        if is_stored and mean.shape != result.shape and all(isinstance(user.op, p.Elementwise) for user in readers):
            for reader in readers[1:]:
                nodes.append(twin := Node(node.op, node.inputs, node.attrs, [Value(result.type)], node.origin))
                reader.inputs = [twin.output if value is result else value for value in reader.inputs]
                twin.output.users = [user for user in result.users if user is reader]
            result.users = [user for user in result.users if user is readers[0]]
    graph.nodes = nodes
