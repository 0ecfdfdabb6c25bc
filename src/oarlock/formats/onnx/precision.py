"""Chooses the nodes that run in half precision."""

from collections.abc import Collection

import numpy as np

from oarlock import primitives as p
from oarlock.ir import Graph, Node, Value
from oarlock.ir.types import FLOAT32, INT32, INT64, is_integer
from oarlock.primitives.movement import VIEWS

_HALF = np.finfo(np.float16)
_PRODUCTS = (p.conv, p.matmul, p.pool)
# Whatever these are given, their results fit.
_BOUNDED = (p.sigmoid, p.tanh, p.erf, p.softmax, p.layer_norm)
_ONLY_FLOAT32 = (
    p.scan,
    p.scatter,
    p.random,
    p.argsort,
    p.arg_reduce,
    p.nonzero,
    p.suppress,
    p.best_scores,
    p.decay_scores,
)


def half_nodes(graph: Graph, float_ops: Collection[str]) -> set[Node]:
    """Those of float32, except the ones that are named, that compute indices, or whose values may not fit."""
    exact, wide, half = _index_arithmetic(graph), set[Value](), set()
    for node in graph.nodes:
        if node.regions or not node.outputs:
            continue
        if node.op in _PRODUCTS:
            is_wide = any(_is_unfit(x) or (x in wide and x.made_by(p.reduce)) for x in node.inputs)
        else:
            is_wide = _starts_wide(node) or any(x in wide or _is_unfit(x) for x in node.inputs)
        if is_wide and node.op not in _BOUNDED and node.output.dtype == FLOAT32:
            wide.add(node.output)
        if not (is_wide or node in exact or node.op in _ONLY_FLOAT32 or node.origin.operator in float_ops):
            half.add(node)
    return half


def _starts_wide(node: Node) -> bool:
    if node.op is p.reduce:
        return node.attrs["kind"] in ("sum", "product")
    if node.op is p.pad:
        return bool(float(_HALF.max) < abs(node.attrs["value"]) < np.inf)
    return node.op in (p.scan, p.sizes) or (node.op is p.cast and node.inputs[0].dtype in (INT32, INT64))


def _is_unfit(value: Value) -> bool:
    """A constant that would become infinite, or a lone one, such as an epsilon, that would lose its digits."""
    if value.data is None or value.dtype != FLOAT32:
        return False
    largest = np.abs(value.data).max(initial=0, where=np.isfinite(value.data))
    return bool(largest > _HALF.max or (value.data.size == 1 and 0 < largest < _HALF.smallest_normal))


def _index_arithmetic(graph: Graph) -> set[Node]:
    """The elementwise work that leads to a cast to integers."""
    exact: set[Node] = set()
    for node in reversed(graph.nodes):
        if (node.op is p.cast and is_integer(node.output.dtype)) or (
            (isinstance(node.op, p.Elementwise) or node.op in VIEWS)
            and node.output.dtype == FLOAT32
            and not exact.isdisjoint(node.output.users)
        ):
            exact.add(node)
    return exact
