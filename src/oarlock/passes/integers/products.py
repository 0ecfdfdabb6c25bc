"""Turns a product of dequantised operands into a product of their integers, and a scale."""

import numpy as np

from oarlock import primitives as p
from oarlock.ir import Array, Graph, Node, Value
from oarlock.ir.sizes import proved_at_least
from oarlock.ir.types import FLOAT32, INT8, INT32
from oarlock.passes.integers.operands import Dequantized, dequantized, span_of
from oarlock.primitives.weight_grids import integer_weights

_LARGEST_SUM = int(np.iinfo(INT32).max)


def multiply_integers(graph: Graph, node: Node) -> Value | None:
    """Left in float: weights that are not quantised, and sums that could overflow."""
    if node.op not in (p.conv, p.matmul) or not (x := dequantized(node.inputs[0])):
        return None
    weight, most_weight = node.inputs[1], _LARGEST_SUM // max(1, *map(abs, span_of(x.bytes)))
    if weight.data is not None:
        found = _from_constant(weight.data, most_weight)
    else:
        found = _from_activation(dequantized(weight), most_weight) if node.op is p.matmul else None
    if found is None:
        return None
    integers, steps = found
    sums = (p.integer_conv if node.op is p.conv else p.integer_matmul)(x.bytes, integers, **node.attrs)
    return p.multiply(p.cast(sums, dtype=FLOAT32), p.constant(steps * x.step, FLOAT32))


def _from_constant(weight: Array, most_weight: int) -> tuple[Value, Array] | None:
    if (found := integer_weights(weight)) is None:
        return None
    integers, steps = found
    rows = integers.reshape(-1, len(steps))
    if 128 * len(rows) > most_weight and np.abs(rows.astype(np.int16)).sum(0).max() > most_weight:
        return None
    return Value.constant(integers), steps


def _from_activation(y: Dequantized | None, most_weight: int) -> tuple[Value, Array] | None:
    if y is None:
        return None
    low, high = span_of(y.bytes)
    if high > np.iinfo(INT8).max or not proved_at_least(most_weight, y.bytes.shape[-2] * max(-low, high)):
        return None
    return p.converted(y.bytes, INT8), np.array(y.step)
