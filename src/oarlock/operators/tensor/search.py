"""Operators that sort, and that find positions."""

import math

from oarlock import primitives as p
from oarlock.errors import OperandError
from oarlock.ir import Condition, DType, Value, require, require_equal
from oarlock.ir.sizes import bounds, product
from oarlock.ir.types import BOOL, INT32, INT64, replace_size
from oarlock.operators.arguments import Int, as_axis, as_sizes
from oarlock.operators.operator import operator
from oarlock.operators.tensor.creation import as_shape, tril, triu


def _enter_arg_reduce(kind: str) -> None:
    def position(x: Value, axis: Int, *, keepdims: bool = False, flatten: bool = False, dtype: DType = INT64) -> Value:
        if flatten or x.rank == 0:
            found = p.arg_reduce(p.reshaped(x, (x.type.count,)), kind=kind, axis=0)
            return p.converted(p.reshaped(found, (1,) * (x.rank if keepdims else 0)), dtype)
        axis = as_axis(axis, x.rank)
        found = p.arg_reduce(x, kind=kind, axis=axis)
        return p.converted(found if keepdims else p.reshaped(found, replace_size(x.shape, axis)), dtype)

    operator(f"arg{kind}")(position)


_enter_arg_reduce("max")
_enter_arg_reduce("min")


@operator()
def argsort(x: Value, *, axis: int = -1, descending: bool = False, stable: bool = False) -> list[Value]:
    """The sorted values and their positions."""
    axis = as_axis(axis, x.rank)
    if x.rank == 0:
        return [x, p.constant(0, INT64)]
    order = p.argsort(x, axis=axis, descending=descending, stable=stable)
    return [p.take_along(x, order, axis), order]


@operator()
def topk(x: Value, k: Int, *, axis: int = -1, largest: bool = True, sorted: bool = True) -> list[Value]:
    """The result is always sorted."""
    axis, (count,) = as_axis(axis, x.rank), as_sizes(k, "k", 0)
    require(Condition(count, ">=", 0), "topk: k cannot be negative")
    require(Condition(x.shape[axis] if x.rank else 1, ">=", count), "topk: k cannot exceed the size of the axis")
    if x.rank == 0:
        return argsort(x)
    order = p.narrow(p.argsort(x, axis=axis, descending=largest), axis, 0, count)
    return [p.take_along(x, order, axis), order]


@operator()
def kthvalue(x: Value, *, k: int = 1, axis: int = -1, keepdim: bool = False) -> list[Value]:
    if k < 1:
        raise OperandError(f"kthvalue: k must be at least 1, not {k}")
    axis, smallest = as_axis(axis, x.rank), topk(x, k, axis=axis, largest=False)
    if x.rank == 0:
        return smallest
    found = [p.narrow(result, axis, k - 1, 1) for result in smallest]
    return found if keepdim else [p.reshaped(result, replace_size(x.shape, axis)) for result in found]


@operator()
def mode(x: Value, *, axis: int = -1, keepdim: bool = False) -> list[Value]:
    """The smallest of the commonest values, and the last place where it stands."""
    axis, (values, places) = as_axis(axis, x.rank), argsort(x, axis=axis, stable=True)
    if x.rank == 0:
        return [values, places]
    ranks = p.along_axis(p.iota(length=x.shape[axis]), axis, x.rank)
    previous = p.gather(values, p.maximum(p.subtract(p.iota(length=x.shape[axis]), 1), 0), axis=axis, wrap=False)
    run_starts = p.scan(p.where(p.equal(values, previous), 0, ranks), kind="max", axis=axis)
    last = p.arg_reduce(p.subtract(ranks, run_starts), kind="max", axis=axis)
    found = [p.take_along(part, last, axis) for part in (values, places)]
    return found if keepdim else [p.reshaped(result, replace_size(x.shape, axis)) for result in found]


@operator()
def nonzero(condition: Value) -> Value:
    flat = p.nonzero(condition)
    column = p.reshaped(flat, (flat.shape[0], 1))
    if condition.rank == 0:
        return p.narrow(column, 1, 0, 0)
    strides = p.size_tensor([product(condition.shape[axis + 1 :]) for axis in range(condition.rank)])
    return p.remainder(p.floor_divide(column, strides), p.size_tensor(condition.shape))


@operator()
def tril_indices(*, rows: int, cols: int, offset: int = 0, dtype: DType = INT64) -> Value:
    return _places(tril(p.full(as_shape([rows, cols]), True, BOOL), diagonal=offset), dtype)


@operator()
def triu_indices(*, row: int, col: int, offset: int = 0, dtype: DType = INT64) -> Value:
    return _places(triu(p.full(as_shape([row, col]), True, BOOL), diagonal=offset), dtype)


def _places(mask: Value, dtype: DType) -> Value:
    return p.converted(p.swap_axes(nonzero(mask), 0, 1), dtype)


@operator()
def searchsorted(sorted_sequence: Value, values: Value, *, out_int32: bool = False, right: bool = False) -> Value:
    """A binary search of all values at once."""
    if sorted_sequence.rank == 0 or sorted_sequence.rank not in (1, values.rank):
        raise OperandError(f"searchsorted: {sorted_sequence.type} must have rank 1, or the rank of {values.type}")
    *batch, length = sorted_sequence.shape
    for size, other in zip(batch, values.shape, strict=False):
        require_equal(size, other, "searchsorted: the sizes before the last must be equal")
    flat = p.reshaped(sorted_sequence, (sorted_sequence.type.count,))
    before_row = p.subtract(
        p.multiply(p.reshaped(p.iota(length=product(batch)), (*batch, 1)[: values.rank]), length), 1
    )
    passed = p.full(values.shape, 0, INT64)
    longest = bounds(length)[1]
    for bit in reversed(range(32 if longest == math.inf else int(longest).bit_length())):
        tried = p.minimum(p.add(passed, 1 << bit), length)
        met = p.gather(flat, p.add(before_row, tried), axis=0, wrap=False)
        passed = p.where(p.less(values, met) if right else p.less_equal(values, met), passed, tried)
    return p.converted(passed, INT32 if out_int32 else INT64)
