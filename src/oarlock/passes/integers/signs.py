"""Proves that values are not negative, so that they can be quantised to unsigned bytes."""

from oarlock import primitives as p
from oarlock.ir import Expr, Graph, Node, Value
from oarlock.ir.sizes import proved_at_least
from oarlock.ir.types import is_float
from oarlock.passes.integers.operands import moved_operands

_NEVER_NEGATIVE = (p.absolute, p.exp, p.sigmoid, p.softmax, p.sqrt)
_KEEPING_SIGNS = (p.add, p.multiply, p.divide, p.minimum, p.cast, p.reduce, p.quantize)


def clip_at_zero(graph: Graph, below: int = 0) -> None:
    """Raises to 0 the lower limit of each `quantize` whose operand cannot be negative, if it is under `below`."""
    proved = non_negative_values(graph)
    for node in graph.nodes:
        if node.op is p.quantize and node.output in proved and node.attrs["low"] < below:
            node.attrs = {**node.attrs, "low": 0}


def non_negative_values(graph: Graph) -> set[Value]:
    """Of the nodes' results. They may still be NaN."""
    proved: set[Value] = set()

    def holds(value: Value) -> bool:
        if value.data is not None:
            return bool((value.data >= 0).all())
        if value.made_by(p.sizes) and (sizes := p.known_elements(value)) is not None:
            return all(proved_at_least(size if isinstance(size, Expr) else int(size), 0) for size in sizes.flat)
        return value in proved or value.dtype.kind in "bu"

    def follows(node: Node) -> bool:
        if sources := moved_operands(node):
            return all(map(holds, sources))
        if not is_float(node.output.dtype) or (node.op is p.quantize and node.attrs["high"] < 0):
            return False
        if node.op is p.maximum:
            return any(map(holds, node.inputs))
        if node.op in _KEEPING_SIGNS or (node.op is p.pool and node.attrs["kind"] == "sum"):
            return all(map(holds, node.inputs))
        return node.op in _NEVER_NEGATIVE

    for node in graph.nodes:
        if node.outputs and not node.regions and follows(node):
            proved.add(node.output)
    return proved
