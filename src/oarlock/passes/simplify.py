"""Removes nodes that do nothing, and puts the rest in the form that the other passes match."""

import numpy as np

from oarlock import primitives as p
from oarlock.ir import Graph, Node, Value

_NEUTRAL = {p.add: 0, p.multiply: 1}
# Gradients are taken while a graph is lowered, so the ops that steer them have done their work by now.
_IDENTITIES_IF_SAME_TYPE = (p.reshape, p.broadcast, p.cast, p.pad, p.stop_gradient, p.straight_through)


def drop_identities(graph: Graph, node: Node) -> Value | None:
    if not node.inputs or node.inputs[0].type != node.output.type:
        return None
    x, last = node.inputs[0], node.inputs[-1]
    if node.op in _IDENTITIES_IF_SAME_TYPE or (node.op is p.concat and len(node.inputs) == 1):
        return x
    for op, neutral in _NEUTRAL.items():
        if node.op is op and last.data is not None and np.all(last.data == neutral):
            return x
    return drop_idle_transposes(graph, node)


def drop_idle_transposes(graph: Graph, node: Node) -> Value | None:
    is_idle = node.op is p.transpose and node.attrs["perm"] == tuple(range(node.output.rank))
    return node.inputs[0] if is_idle else None


def spell_out_standardizing(graph: Graph, node: Node) -> Value | None:
    """It too is one op only for its gradient's sake."""
    assert p.standardize.decomposition
    return p.standardize.decomposition(*node.inputs) if node.op is p.standardize else None


def merge_views(graph: Graph, node: Node) -> Value | None:
    if node.op is p.reshape and (inner := node.inputs[0].made_by(p.reshape)):
        return p.reshaped(inner.inputs[0], node.output.shape)
    if node.op is p.transpose and (inner := node.inputs[0].made_by(p.transpose)):
        return p.permuted(inner.inputs[0], [inner.attrs["perm"][axis] for axis in node.attrs["perm"]])
    return None


def put_constants_last(graph: Graph, node: Node) -> Value | None:
    """Also turns subtracting a constant into adding one, so that only `x + c` and `x * c` are left."""
    if node.op in (p.add, p.multiply, p.maximum, p.minimum):
        assert isinstance(node.op, p.Primitive)
        left, right = node.inputs
        if left.data is not None and right.data is None:
            return node.op(right, left)
    if node.op is p.subtract and node.inputs[1].data is not None:
        return p.add(node.inputs[0], p.negate(node.inputs[1]))
    return None


def drop_empty_pieces(graph: Graph, node: Node) -> Value | None:
    if node.op is not p.concat:
        return None
    pieces = [piece for piece in node.inputs if piece.shape[node.attrs["axis"]] != 0]
    return p.concat(*pieces, **node.attrs) if 0 < len(pieces) < len(node.inputs) else None


RULES = (drop_identities, spell_out_standardizing, merge_views, put_constants_last, drop_empty_pieces)
