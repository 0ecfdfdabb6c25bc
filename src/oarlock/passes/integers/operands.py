"""Recognises floats that are bytes times a step, and moves the bytes in place of the floats."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from oarlock import primitives as p
from oarlock.ir import Graph, Node, Value
from oarlock.ir.graph import Op
from oarlock.ir.types import BYTES, FLOAT32
from oarlock.primitives.quantized import byte_type, is_same_step
from oarlock.primitives.windows import always_sees_image

Span = tuple[int, int]


@dataclass(frozen=True)
class Dequantized:
    bytes: Value
    step: float

    def widened(self) -> Value:
        floats = p.cast(self.bytes, dtype=FLOAT32)
        return floats if self.step == 1 else p.multiply(floats, self.step)


def dequantized(value: Value) -> Dequantized | None:
    step = 1.0
    while (scaled := with_number(value, p.multiply)) and scaled[1] > 0:
        value, step = scaled[0], step * scaled[1]
    cast = value.made_by(p.cast)
    is_widened = cast and cast.inputs[0].dtype in BYTES and value.dtype == FLOAT32
    return Dequantized(cast.inputs[0], step) if cast and is_widened else None


def with_number(value: Value, op: p.Primitive) -> tuple[Value, float] | None:
    """`x` and `c`, where `value` is `op(x, c)` for one finite number."""
    node = value.made_by(op)
    if node is None or (data := node.inputs[1].data) is None or data.size != 1 or not np.isfinite(data).all():
        return None
    return node.inputs[0], float(data.item())


def moved_operands(node: Node) -> list[Value]:
    """The operands whose elements make up the result, if the node only picks among them, by place or by size."""
    if node.op in (*p.VIEWS, p.concat):
        return node.inputs
    if node.op is p.pool:
        picks = node.attrs["kind"] == "max" and always_sees_image(node)
    else:
        picks = node.op is p.gather or (node.op is p.pad and node.attrs["value"] == 0)
    return node.inputs[:1] if picks else []


def rebuilt(node: Node, *operands: Value) -> Value:
    """The node with other first operands. It keeps its origin."""
    assert isinstance(node.op, p.Primitive)
    result = node.op(*operands, *node.inputs[len(operands) :], **node.attrs)
    if result.node is not None:
        result.node.origin = node.origin
    return result


def span_of(*values: Value, copies: Collection[Op] = ()) -> Span:
    """Bounds on the elements of some bytes. They include 0. `copies` are further ops that only move elements."""
    limits, seen, pending = [0], set(), list(values)
    while pending:
        value = pending.pop()
        if value in seen:
            continue
        seen.add(value)
        if node := value.made_by(p.quantize):
            limits += node.attrs["low"], node.attrs["high"]
        elif value.data is not None:
            limits += int(value.data.min(initial=0)), int(value.data.max(initial=0))
        elif value.node and (sources := value.node.inputs if value.node.op in copies else moved_operands(value.node)):
            pending += sources
        else:
            limits += np.iinfo(value.dtype).min, np.iinfo(value.dtype).max
    return min(limits), max(limits)


def move_bytes(graph: Graph, node: Node) -> Value | None:
    sources = moved_operands(node)
    found = [operand for value in sources if (operand := dequantized(value))]
    if not found or len(found) < len(sources) or not all(is_same_step(x.step, found[0].step) for x in found):
        return None
    pieces = [x.bytes for x in found]
    dtype = pieces[0].dtype if len({piece.dtype for piece in pieces}) == 1 else byte_type(*span_of(*pieces))
    if dtype is None:
        return None
    return Dequantized(rebuilt(node, *(p.converted(piece, dtype) for piece in pieces)), found[0].step).widened()
