"""Operators that reduce axes."""

from collections.abc import Callable

from oarlock import primitives as p
from oarlock.ir import DType, Value
from oarlock.ir.sizes import product
from oarlock.ir.types import BOOL, INT32, INT64, is_float
from oarlock.operators.arguments import Ints, as_axes
from oarlock.operators.arithmetic import divide
from oarlock.operators.operator import operator


def _reduce(x: Value, axis: Ints, keepdim: bool, how: Callable[[Value, tuple[int, ...]], Value]) -> Value:
    """No axes means all of them."""
    axes = tuple(sorted(set(as_axes(axis, x.rank) or range(x.rank))))
    if x.rank == 0:
        return x
    result = how(x, axes)
    if keepdim:
        return result
    return p.reshaped(result, [size for position, size in enumerate(x.shape) if position not in axes])


def _by(kind: str) -> Callable[[Value, tuple[int, ...]], Value]:
    return lambda x, axes: p.reduce(x, kind=kind, axes=axes)


def _integer_mean(x: Value, axes: tuple[int, ...]) -> Value:
    count = p.as_value(product(x.shape[axis] for axis in axes), x.dtype)
    return divide(p.reduce(x, kind="sum", axes=axes), count)


@operator("sum")
def total(x: Value, axis: Ints = (), *, dtype: DType | None = None, keepdim: bool = False) -> Value:
    dtype = dtype or (INT64 if x.dtype in (BOOL, INT32) else x.dtype)
    return _reduce(p.converted(x, dtype), axis, keepdim, _by("sum"))


@operator()
def mean(x: Value, axis: Ints = (), *, keepdim: bool = False) -> Value:
    return _reduce(x, axis, keepdim, p.mean if is_float(x.dtype) else _integer_mean)


@operator("max")
def largest(x: Value, axis: Ints = (), *, keepdim: bool = False) -> Value:
    return _reduce(x, axis, keepdim, _by("max"))


@operator("min")
def smallest(x: Value, axis: Ints = (), *, keepdim: bool = False) -> Value:
    return _reduce(x, axis, keepdim, _by("min"))
