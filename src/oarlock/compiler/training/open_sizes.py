"""Lowers a function for operands as they lie in memory, with a symbol for each size that it leaves open."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from oarlock import primitives as p
from oarlock.compiler.lowering import lower_function
from oarlock.ir import Condition, DType, Expr, Graph, Size, Symbol, TensorType, Value
from oarlock.ir.sizes import substitute

Function = Callable[[Sequence[Value]], list[Value]]


class Operand(NamedTuple):
    dtype: DType
    # Its axes as they lie in memory.
    order: tuple[int, ...]
    # Fixed sizes, and the symbols of the others.
    shape: tuple[Size, ...]


def lower_for_open_sizes(function: Function, operands: Sequence[Operand]) -> Graph:
    """Where the function requires a symbol to equal a number or another symbol, that takes its place."""
    types = [TensorType(x.dtype, tuple(x.shape[axis] for axis in x.order)) for x in operands]
    while True:
        graph = lower_function(partial(_call_in_order, function, operands), types)
        if not (equal := _equalities(graph.guards)):
            return graph
        types = [type.with_shape(substitute(size, equal) for size in type.shape) for type in types]


def _call_in_order(function: Function, operands: Sequence[Operand], stored: Sequence[Value]) -> list[Value]:
    return function(
        [p.permuted(x, p.inverse_permutation(form.order)) for x, form in zip(stored, operands, strict=True)]
    )


def _equalities(conditions: Iterable[Condition]) -> dict[Symbol, Size]:
    equal: dict[Symbol, Size] = {}
    for condition in conditions:
        left, right = (substitute(side, equal) for side in (condition.left, condition.right))
        for side, other in ((left, right), (right, left)) if condition.relation == "==" and left != right else ():
            if (symbol := _as_symbol(side)) and (isinstance(other, int) or _as_symbol(other)):
                equal = {known: substitute(size, {symbol: other}) for known, size in equal.items()} | {symbol: other}
                break
    return equal


def _as_symbol(size: Size) -> Symbol | None:
    return next((symbol for symbol in size.symbols if symbol.size == size), None) if isinstance(size, Expr) else None
