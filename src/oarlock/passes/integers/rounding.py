"""Makes `quantize` give bytes, as early and as cheaply as it can.

Rounding keeps order, so it may go before a maximum or a move. A ReLU or a clip becomes its limits, and its scale joins
the multiplications that are already there.
"""

from dataclasses import dataclass, replace

import numpy as np

from oarlock import primitives as p
from oarlock.ir import DType, Graph, Node, Value
from oarlock.ir.types import FLOAT32
from oarlock.passes.integers.operands import dequantized, moved_operands, rebuilt, span_of, with_number
from oarlock.primitives.quantized import byte_type, is_same_step

# Before these, more elements would be rounded than after.
_SELECTING = (p.strided_slice, p.gather)
# How far back a scale is carried. It also bounds the recursion.
_MOST_STEPS = 24


@dataclass(frozen=True)
class _Rounding:
    factor: float
    low: int
    high: int
    ties: str
    dtype: DType

    def of_number(self, number: float) -> int:
        scaled = np.array(np.clip(number * self.factor, self.low, self.high), FLOAT32)
        return int(p.quantize.compute(scaled, low=self.low, high=self.high, ties=self.ties, dtype=FLOAT32))


def round_to_bytes(graph: Graph, node: Node) -> Value | None:
    if node.op is not p.quantize or node.output.dtype != FLOAT32:
        return None
    low, high = node.attrs["low"], node.attrs["high"]
    if (dtype := byte_type(low, high)) is None:
        return None
    rounding = _Rounding(1.0, low, high, node.attrs["ties"], dtype)
    return p.cast(_rounded(graph, node.inputs[0], rounding, _MOST_STEPS), dtype=FLOAT32)


def _rounded(graph: Graph, x: Value, rounding: _Rounding, steps: int) -> Value:
    if (found := dequantized(x)) and is_same_step(found.step * rounding.factor, 1):
        low, high = span_of(found.bytes)
        if rounding.low <= low and high <= rounding.high:
            return p.converted(found.bytes, rounding.dtype)
    if steps and not found and x.node is not None and graph.has_one_use(x):
        if earlier := _absorbed(x, rounding):
            return _rounded(graph, *earlier, steps - 1)
        # A pad adds zeros, which the limits might exclude.
        if (sources := moved_operands(x.node)) and x.node.op not in _SELECTING and rounding.low <= 0 <= rounding.high:
            return rebuilt(x.node, *(_rounded(graph, source, rounding, steps - 1) for source in sources))
    scaled = _scaled(graph, x, rounding.factor, steps)
    return p.quantize(scaled, low=rounding.low, high=rounding.high, ties=rounding.ties, dtype=rounding.dtype)


def _absorbed(x: Value, rounding: _Rounding) -> tuple[Value, _Rounding] | None:
    """The operand of a scale or of a limit, and the rounding that does the work of both."""
    if (found := with_number(x, p.multiply)) and found[1] > 0:
        return found[0], replace(rounding, factor=rounding.factor * found[1])
    if found := with_number(x, p.maximum):
        return found[0], replace(rounding, low=rounding.of_number(found[1]))
    if found := with_number(x, p.minimum):
        return found[0], replace(rounding, high=rounding.of_number(found[1]))
    return None


def _scaled(graph: Graph, x: Value, factor: float, steps: int) -> Value:
    if factor == 1:
        return x
    if found := dequantized(x):
        return replace(found, step=found.step * factor).widened()
    if x.node is None or not _takes_factor(graph, x, steps):
        return p.multiply(x, factor)
    left, right = x.node.inputs
    left = _scaled(graph, left, factor, steps - 1) if x.node.op is p.add else left
    return rebuilt(x.node, left, _scaled(graph, right, factor, steps - 1))


def _takes_factor(graph: Graph, x: Value, steps: int) -> bool:
    """Whether scaling `x` only changes constants."""
    if x.data is not None or dequantized(x):
        return True
    if not steps or x.node is None or not graph.has_one_use(x):
        return False
    if x.node.op is p.multiply:
        return x.node.inputs[1].data is not None
    return x.node.op is p.add and all(_takes_factor(graph, term, steps - 1) for term in x.node.inputs)
