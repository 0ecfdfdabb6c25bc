"""Symbolic sizes, tensor types and the graph. This floor knows no operator."""

from oarlock.ir.builder import Builder, choose, require, require_equal
from oarlock.ir.graph import Graph, Node, Origin, Value
from oarlock.ir.guards import Condition, Guard
from oarlock.ir.sizes import Expr, Size, Symbol
from oarlock.ir.types import Array, DType, Shape, TensorType

__all__ = [
    "Array",
    "Builder",
    "Condition",
    "DType",
    "Expr",
    "Graph",
    "Guard",
    "Node",
    "Origin",
    "Shape",
    "Size",
    "Symbol",
    "TensorType",
    "Value",
    "choose",
    "require",
    "require_equal",
]
