"""Operators that make tensors from numbers and shapes."""

import math
from collections.abc import Sequence

import numpy as np

from oarlock import primitives as p
from oarlock.errors import OperandError, UnsupportedError
from oarlock.ir import Condition, DType, Expr, Shape, Size, Value, require
from oarlock.ir.sizes import ceil_divide, maximum, product
from oarlock.ir.types import FLOAT64, INT32, INT64, is_float
from oarlock.operators.arguments import Int, Ints, Scalar, as_floats, as_scalar, as_sizes
from oarlock.operators.operator import operator


def as_shape(argument: Ints) -> Shape:
    sizes = tuple(as_sizes(argument, "shape"))
    for size in sizes:
        require(Condition(size, ">=", 0), "a size in a shape cannot be negative")
    return sizes


@operator()
def full(*, shape: Ints, value: Scalar, dtype: DType) -> Value:
    return p.full(as_shape(shape), as_scalar(value, dtype), dtype)


@operator()
def full_with_tensor(value: Scalar, shape: Ints, *, dtype: DType) -> Value:
    return full(shape=shape, value=value, dtype=dtype)


@operator()
def full_like(x: Value, value: Scalar, *, dtype: DType | None = None) -> Value:
    return full(shape=x.shape, value=value, dtype=dtype or x.dtype)


@operator()
def full_int_array(*, value: Sequence[int], dtype: DType) -> Value:
    return p.constant(value, dtype)


@operator()
def assign_value(output: Value | None = None, *, shape: Sequence[int], dtype: DType, values: Sequence[float]) -> Value:
    """`output` is the tensor that the in-place form overwrites."""
    if len(values) != product(shape):
        raise OperandError(f"{len(values)} values do not fill the shape {list(shape)}")
    return p.constant(np.reshape(values, shape), dtype)


@operator()
def arange(start: Scalar, end: Scalar, step: Scalar, *, dtype: DType) -> Value:
    first, last, stride = (_bound(argument, dtype) for argument in (start, end, step))
    if isinstance(stride, Expr) or isinstance(first, Expr) or isinstance(last, Expr):
        if isinstance(first, float) or isinstance(last, float) or not isinstance(stride, int) or stride == 0:
            raise UnsupportedError("arange: bounds that depend on sizes need whole numbers and a constant step")
        count = maximum(ceil_divide(last - first if stride > 0 else first - last, abs(stride)), 0)
    elif stride == 0 or not math.isfinite(last - first):
        raise OperandError(f"arange: the range from {first} to {last} in steps of {stride} has no end")
    elif isinstance(first, int) and isinstance(last, int) and isinstance(stride, int):
        count = len(range(first, last, stride))
    else:
        count = max(math.ceil((last - first) / stride), 0)
    wide = FLOAT64 if isinstance(first, float) or isinstance(stride, float) else INT64
    return p.converted(p.add(p.multiply(p.converted(p.iota(length=count), wide), stride), first), dtype)


def _bound(argument: Scalar, dtype: DType) -> Size | float:
    """A whole number comes as an integer, which is exact. For an integer `dtype`, Paddle truncates the others."""
    if isinstance(argument, Value) and (node := argument.made_by(p.cast)) and node.inputs[0].made_by(p.sizes):
        argument = node.inputs[0]
    if isinstance(argument, int) or (isinstance(argument, Value) and not is_float(argument.dtype)):
        return as_sizes(argument, "a bound of arange")[0]
    number = as_floats(argument, "a bound of arange")[0]
    return int(number) if abs(number) < 2**53 and (number.is_integer() or not is_float(dtype)) else number


@operator()
def linspace(start: Scalar, stop: Scalar, number: Int, *, dtype: DType) -> Value:
    (count,) = as_shape(number)
    first, last = as_scalar(start, FLOAT64), as_scalar(stop, FLOAT64)
    places, gaps = p.converted(p.iota(length=count), FLOAT64), maximum(count - 1, 1)
    points = p.add(p.multiply(places, p.divide(p.subtract(last, first), gaps)), first)
    return p.converted(p.where(p.equal(places, gaps), last, points), dtype)


def diagonal_numbers(rows: Size, columns: Size) -> Value:
    """For each element of a matrix, how far it lies to the right of the main diagonal."""
    return p.subtract(p.iota(length=columns), p.along_axis(p.iota(length=rows), 0, 2))


@operator()
def eye(num_rows: Int, num_columns: Int, *, dtype: DType) -> Value:
    return p.converted(p.equal(diagonal_numbers(*as_shape([num_rows, num_columns])), 0), dtype)


def _matrix_sizes(x: Value) -> Shape:
    if x.rank < 2:
        raise OperandError(f"a triangle is cut from a tensor of rank 2 or more, not {x.type}")
    return x.shape[-2:]


@operator()
def tril(x: Value, *, diagonal: int = 0) -> Value:
    return p.where(p.less_equal(diagonal_numbers(*_matrix_sizes(x)), diagonal), x, 0)


@operator()
def triu(x: Value, *, diagonal: int = 0) -> Value:
    return p.where(p.less(diagonal_numbers(*_matrix_sizes(x)), diagonal), 0, x)


@operator()
def meshgrid(inputs: Sequence[Value]) -> list[Value]:
    if any(x.rank > 1 for x in inputs):
        raise OperandError(f"meshgrid: takes tensors of rank 0 or 1, not {', '.join(str(x.type) for x in inputs)}")
    sizes = [x.type.count for x in inputs]
    return [p.broadcast_to(p.along_axis(x, axis, len(sizes)), sizes) for axis, x in enumerate(inputs)]


@operator()
def shape(x: Value) -> Value:
    return p.size_tensor(x.shape, INT32)


@operator()
def shape64(x: Value) -> Value:
    return p.size_tensor(x.shape, INT64)


@operator()
def numel(x: Value) -> Value:
    return p.size_tensor(x.type.count)
