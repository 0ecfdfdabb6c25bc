"""Lowers a function for operands as they lie in memory, with a symbol for each size that it leaves open."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from oarlock import primitives as p
from oarlock.compiler.lowering import lower_function
from oarlock.ir import Condition, DType, Expr, Graph, Size, Symbol, TensorType, Value
from oarlock.ir.sizes import substitute

Function = Callable[[Sequence[Value]], list[Value]]

_FACTORS = (2, 4, 8, 16, 32, 64, 128)


class Operand(NamedTuple):
    dtype: DType
    # Its axes as they lie in memory.
    order: tuple[int, ...]
    # Fixed sizes, and the symbols of the others.
    shape: tuple[Size, ...]


def lower_for_open_sizes(function: Function, operands: Sequence[Operand]) -> Graph:
    """Where the function requires a symbol to equal a number or another symbol, that takes its place.

    So does a multiple of the symbol, where that proves the equalities of a feature pyramid. Each size of an input is
    thus a number, or a number times a symbol.
    """
    types = [TensorType(x.dtype, tuple(x.shape[axis] for axis in x.order)) for x in operands]
    while True:
        graph = lower_function(partial(_call_in_order, function, operands), types)
        if not (equal := _equalities(graph.guards) or _multiples(graph.guards)):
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


def _multiples(conditions: Iterable[Condition]) -> dict[Symbol, Size]:
    equalities = [case for case in conditions if case.relation == "==" and len(case.symbols) == 1]
    multiples: dict[Symbol, Size] = {}
    for symbol in {symbol for case in equalities for symbol in case.symbols}:
        differences = [case.left - case.right for case in equalities if symbol in case.symbols]
        for factor in (factor for factor in _FACTORS if symbol.likely and symbol.likely % factor == 0):
            multiple = factor * Symbol(symbol.name, 1, likely=(symbol.likely or 0) // factor).size
            if all(substitute(difference, {symbol: multiple}) == 0 for difference in differences):
                multiples[symbol] = multiple
                break
    return multiples


def _as_symbol(size: Size) -> Symbol | None:
    return next((symbol for symbol in size.symbols if symbol.size == size), None) if isinstance(size, Expr) else None
