"""Lets generated code run a graph that holds bfloat16, as `amp` makes them: only casts and views then touch it."""

from oarlock import primitives as p
from oarlock.ir import Graph, Node, Value
from oarlock.ir.rewrite import rewrite
from oarlock.ir.types import FLOAT32
from oarlock.primitives.folding import FoldingBuilder

_KEPT = (*p.VIEWS, p.cast, p.next_after)


def compute_in_float32(graph: Graph) -> None:
    """Each result is still rounded, as on NumPy."""
    rewrite(FoldingBuilder(graph), [_widened])


def _widened(graph: Graph, node: Node) -> Value | None:
    if node.op in _KEPT or not isinstance(node.op, p.Primitive) or not any(map(_is_bfloat, node.inputs)):
        return None
    operands = (p.converted(x, FLOAT32) if _is_bfloat(x) else x for x in node.inputs)
    return p.converted(node.op(*operands, **node.attrs), node.output.dtype)


def _is_bfloat(value: Value) -> bool:
    return value.dtype.name == "bfloat16"
