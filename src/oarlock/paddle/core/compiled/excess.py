"""What NumPy spends on a call beyond what generated code would, in about nanoseconds."""

from collections.abc import Mapping
from typing import NamedTuple

from oarlock import primitives as p
from oarlock.ir import Graph, Node, Size, Symbol
from oarlock.ir.sizes import evaluate, product
from oarlock.ir.types import is_inexact

_PER_ELEMENT = {p.erf: 80, p.gelu: 80, p.sigmoid: 6, p.softmax: 6, p.layer_norm: 6, p.reduce: 2, p.argsort: 100}
_PER_TAP, _PER_PRODUCT_CALL, _PRODUCTS_PER_UNIT = 2, 100_000, 100
# With a gradient to follow: for each step of the history, and for each element that one writes.
_PER_STEP, _PER_ELEMENT_OF_A_STEP = 10_000, 2
# Below this much, NumPy is done before a plan can be called.
_WORTH_A_CALL, _WORTH_TWO_CALLS = 30_000, 100_000


class Excess(NamedTuple):
    alone: Size
    with_gradient: Size

    def worth_saving(self, sizes: Mapping[Symbol, int]) -> tuple[int, int] | None:
        """Both as numbers. The first is 0 where it is too small."""
        alone, both = evaluate(self.alone, sizes), evaluate(self.with_gradient, sizes)
        return (alone * (alone >= _WORTH_A_CALL), both) if both >= _WORTH_TWO_CALLS else None


def excess_of(graph: Graph) -> Excess:
    nodes = [node for node in graph.nodes if node.op not in p.VIEWS]
    kinds = {value.dtype.name for value in graph.inputs if is_inexact(value.dtype)}
    if not kinds or kinds - {"float32", "bfloat16"}:
        return Excess(0, 0)
    alone = sum(map(_alone, nodes))
    return Excess(alone, 4 * alone + sum(map(_with_gradient, nodes)))


def _alone(node: Node) -> Size:
    if node.op is not p.conv and node.op is not p.pool:
        return _PER_ELEMENT[node.op] * node.inputs[0].type.count if node.op in _PER_ELEMENT else 0
    x, pixels = node.inputs[0], product(node.output.shape[:3])
    taps = product(node.attrs.get("window") or node.inputs[1].shape[:2])
    if taps == 1 and node.attrs.get("groups") == 1:
        return _PER_PRODUCT_CALL  # It is one call of BLAS, which is as fast.
    products = pixels * node.inputs[1].type.count if node.op is p.conv else 0
    return _PER_PRODUCT_CALL + _PER_TAP * pixels * taps * x.shape[3] + products // _PRODUCTS_PER_UNIT


def _with_gradient(node: Node) -> Size:
    """Products count too: between those of BLAS its threads spin, and take the cores from ours."""
    written = node.output.type.count
    terms = node.inputs[1].shape[-2] if node.op in (p.conv, p.matmul) else 0
    return _PER_STEP + _PER_ELEMENT_OF_A_STEP * written + written * terms // _PRODUCTS_PER_UNIT
