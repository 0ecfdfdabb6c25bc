"""Turns the elementwise nodes that follow a product or a pooling into oneDNN's post-ops."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from oarlock import primitives as p
from oarlock.backends.onednn.api import Algorithm
from oarlock.ir import Node, Value
from oarlock.ir.graph import Op
from oarlock.ir.types import BYTES, FLOAT32

CONVOLUTIONS = (p.conv, p.integer_conv)
INTEGER_PRODUCTS = (p.integer_conv, p.integer_matmul)
PRODUCTS = (p.conv, p.matmul, *INTEGER_PRODUCTS)
ANCHORS = (*PRODUCTS, p.pool)

# Each step makes up to three post-ops, of which oneDNN takes 32.
MOST_STEPS = 10
_MOST_SEARCHED = 64
_FUNCTIONS: dict[Op, Algorithm] = {p.tanh: Algorithm.TANH, p.sigmoid: Algorithm.LOGISTIC, p.gelu: Algorithm.GELU}
_BINARY: dict[Op, Algorithm] = {p.add: Algorithm.ADD, p.multiply: Algorithm.MULTIPLY, p.subtract: Algorithm.SUBTRACT}
_LARGEST = float(np.finfo(np.float32).max)
# oneDNN rounds ties to even. This factor first moves them off the tie, away from zero.
_JUST_OVER_ONE = 1 + 2.0**-23
# Dividing by a residual's scale and multiplying again must neither overflow nor underflow.
_SMALLEST_SCALE = 2.0**-40


class PostOp(NamedTuple):
    algorithm: Algorithm
    alpha: float = 0
    beta: float = 0
    operand: Value | None = None


class _Step(NamedTuple):
    # The last of them makes the step's result.
    nodes: list[Node]
    post_ops: list[PostOp]


@dataclass(eq=False)
class Fusion:
    """What one of oneDNN's primitives computes: the anchor, times `scales`, plus `bias`, and then the post-ops."""

    # The anchor comes first, and the last makes the result.
    nodes: list[Node]
    scales: Value | None = None
    bias: Value | None = None
    post_ops: list[PostOp] = field(default_factory=list)

    @property
    def anchor(self) -> Node:
        return self.nodes[0]

    @property
    def result(self) -> Value:
        return self.nodes[-1].output


def fuse_epilogue(anchor: Node, kept: Collection[Value] = ()) -> Fusion:
    """The values in `kept` are needed in memory, so an epilogue cannot go on past them."""
    fusion = Fusion([anchor])
    if anchor.op in INTEGER_PRODUCTS:
        cast = _only_user(anchor.output, p.cast)
        if not cast or cast.output.dtype != FLOAT32 or anchor.output in kept:
            return fusion
        fusion.nodes.append(cast)
    for _ in range(MOST_STEPS):
        x = fusion.result
        if x.dtype != FLOAT32 or x in kept or not (step := _next_step(x, anchor, kept)):
            break
        if any(node.output in kept for node in step.nodes[:-1]):
            break
        fusion.nodes += step.nodes
        for post_op in step.post_ops:
            _append(fusion, post_op)
    return fusion


def _append(fusion: Fusion, post_op: PostOp) -> None:
    operand, anchor = post_op.operand, fusion.anchor
    is_first = not (fusion.post_ops or fusion.bias)
    if is_first and operand and operand.data is not None and _is_per_channel(operand, anchor.output):
        if post_op.algorithm is Algorithm.ADD and anchor.op in PRODUCTS:
            fusion.bias = operand
            return
        if post_op.algorithm is Algorithm.MULTIPLY and anchor.op in INTEGER_PRODUCTS and not fusion.scales:
            fusion.scales = operand
            return
    fusion.post_ops.append(post_op)


def _next_step(x: Value, anchor: Node, kept: Collection[Value]) -> _Step | None:
    if len(x.users) > 1:
        return _swish(x) or _hardswish(x) or _leaky_relu(x)
    if not x.users or not _is_elementwise(x.users[0]) or x.users[0].output.shape != x.shape:
        return None
    node = x.users[0]
    if node.op is p.quantize:
        return _quantization(node, kept)
    post_ops = _unary(node)
    return _Step([node], post_ops) if post_ops else _binary(node, x, anchor)


def _quantization(node: Node, kept: Collection[Value]) -> _Step:
    """Bytes that are only widened again, as on their way to a sum, are never stored."""
    cast = _only_user(node.output, p.cast)
    nodes = [node, cast] if cast and cast.output.dtype == FLOAT32 and node.output not in kept else [node]
    nudge = [PostOp(Algorithm.LINEAR, _JUST_OVER_ONE)] if node.attrs["ties"] == "away" else []
    # Storing an integer rounds by itself.
    rounding = [PostOp(Algorithm.ROUND)] if nodes[-1].output.dtype == FLOAT32 else []
    return _Step(nodes, [*nudge, PostOp(Algorithm.CLIP, node.attrs["low"], node.attrs["high"]), *rounding])


def _unary(node: Node) -> list[PostOp]:
    if node.op in _FUNCTIONS:
        return [PostOp(_FUNCTIONS[node.op])]
    if (number := _number(node)) is None:
        return []
    forms: dict[Op, PostOp] = {
        p.add: PostOp(Algorithm.LINEAR, 1, number),
        p.multiply: PostOp(Algorithm.LINEAR, number),
        p.maximum: PostOp(Algorithm.CLIP, number, _LARGEST) if number else PostOp(Algorithm.RELU),
        p.minimum: PostOp(Algorithm.CLIP, -_LARGEST, number),
    }
    if abs(number) > _SMALLEST_SCALE:
        forms[p.divide] = PostOp(Algorithm.LINEAR, 1 / number)
    return [forms[node.op]] if node.op in forms else []


def _binary(node: Node, x: Value, anchor: Node) -> _Step | None:
    if node.op not in _BINARY or (node.op is p.subtract and node.inputs[0] is not x):
        return None
    (other,), algorithm = (value for value in node.inputs if value is not x), _BINARY[node.op]
    if other.data is not None:
        fits = (_is_per_channel(other, x) or other.shape == x.shape) and np.isfinite(other.data).all()
        return _Step([node], [PostOp(algorithm, operand=other)]) if fits else None
    if other.shape != x.shape:
        return None
    widening, source, scale = _dequantized(other) if node.op is p.add else ([], other, 1)
    if not _is_ready(source, anchor):
        return None
    post_ops = [PostOp(algorithm, operand=source)]
    if scale != 1:
        post_ops = [PostOp(Algorithm.LINEAR, 1 / scale), *post_ops, PostOp(Algorithm.LINEAR, scale)]
    return _Step([*widening, node], post_ops)


def _dequantized(value: Value) -> tuple[list[Node], Value, float]:
    """The nodes that only widen and scale bytes to give `value`, those bytes, and the scale."""
    nodes, source, scale = [], value, 1.0
    if (product := source.made_by(p.multiply)) and (number := _number(product)) is not None:
        nodes, source, scale = [product], product.inputs[0], number
    if (cast := source.made_by(p.cast)) and cast.inputs[0].dtype in BYTES:
        is_private = all(len(node.output.users) == 1 for node in (cast, *nodes))
        if is_private and _SMALLEST_SCALE < abs(scale) < 1 / _SMALLEST_SCALE:
            return [cast, *nodes], cast.inputs[0], scale
    return [], value, 1


def _is_ready(value: Value, anchor: Node) -> bool:
    """Whether the anchor comes after the value, or only a shortcut of one layer lies between them.

    Otherwise the partition might put another back end's work between the anchor and its post-op.
    """
    before, waiting = set(anchor.inputs), list(anchor.inputs)
    for earlier in waiting:
        if earlier.node and len(before) < _MOST_SEARCHED:
            found = [operand for operand in earlier.node.inputs if operand.data is None and operand not in before]
            before.update(found)
            waiting += found
    while value.node and value not in before and _is_elementwise(value.node):
        variables = {operand for operand in value.node.inputs if operand.data is None}
        if len(variables) != 1:
            return False
        (value,) = variables
    sources = value.node.inputs if value.node and value.node.op in ANCHORS and value not in before else [value]
    return all(source.node is None or source in before for source in sources)


def _swish(x: Value) -> _Step | None:
    gate = _user(x, p.sigmoid)
    product = gate and _gated(x, gate.output)
    return _Step([gate, product], [PostOp(Algorithm.SWISH, 1)]) if gate and product else None


def _hardswish(x: Value) -> _Step | None:
    """`x * clamp(x * slope + offset, 0, top)`."""
    nodes: list[Node] = []
    numbers: dict[Op, float] = {p.multiply: 1, p.add: 0}
    gate = x
    for op in (p.multiply, p.add, p.maximum, p.minimum):
        node = _user(gate, op, lambda node: _number(node) is not None) if gate is x else _only_user(gate, op)
        if node and (number := _number(node)) is not None:
            nodes.append(node)
            numbers[op], gate = number, node.output
    top = numbers.get(p.minimum, 0)
    if numbers.get(p.maximum) != 0 or top < _SMALLEST_SCALE or not (product := _gated(x, gate)):
        return None
    hardswish = PostOp(Algorithm.HARDSWISH, numbers[p.multiply] / top, numbers[p.add] / top)
    return _Step([*nodes, product], [hardswish] if top == 1 else [hardswish, PostOp(Algorithm.LINEAR, top)])


def _leaky_relu(x: Value) -> _Step | None:
    test, scaled, choice = (_user(x, op) for op in (p.less, p.multiply, p.where))
    if not (test and scaled and choice) or len(x.users) != 3 or choice.inputs != [test.output, scaled.output, x]:
        return None
    slope = _number(scaled)
    if slope is None or _number(test) != 0 or len(test.output.users + scaled.output.users) != 2:
        return None
    return _Step([test, scaled, choice], [PostOp(Algorithm.RELU, slope)])


def _gated(x: Value, gate: Value) -> Node | None:
    """The product of the two, if it and the gate are all that read `x`."""
    product = _only_user(gate, p.multiply)
    return product if product and len(x.users) == 2 and x in product.inputs else None


def _user(value: Value, op: Op, suits: Callable[[Node], bool] = lambda node: True) -> Node | None:
    return next((node for node in value.users if node.op is op and suits(node)), None)


def _only_user(value: Value, op: Op) -> Node | None:
    return _user(value, op) if len(value.users) == 1 else None


def _number(node: Node) -> float | None:
    """The second operand, if it is one finite number."""
    data = node.inputs[1].data if len(node.inputs) == 2 else None
    return float(data.item()) if data is not None and data.size == 1 and math.isfinite(data.item()) else None


def _is_per_channel(constant: Value, x: Value) -> bool:
    return constant.type.count == constant.shape[-1] == x.shape[-1]


def _is_elementwise(node: Node) -> bool:
    return isinstance(node.op, p.Elementwise)
