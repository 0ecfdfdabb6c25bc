"""Operators that reduce axes, or accumulate along one."""

import math
from collections.abc import Callable, Sequence

from oarlock import primitives as p
from oarlock.errors import OperandError
from oarlock.ir import DType, Value, require_equal
from oarlock.ir.sizes import minimum, proved_at_least
from oarlock.ir.types import BOOL, FLOAT32, FLOAT64, INT32, INT64, is_inexact, largest_finite, real_dtype, replace_size
from oarlock.operators.arguments import Int, Ints, Scalar, as_axes, as_axis, as_int
from oarlock.operators.operator import operator
from oarlock.operators.tensor.arithmetic import BINARY, as_float, widened
from oarlock.operators.tensor.real_functions import is_nan, isclose

Axes = tuple[int, ...]


def _reduce(x: Value, axis: Ints, keepdim: bool, how: Callable[[Value, Axes], Value]) -> Value:
    """No axes means all of them."""
    axes = tuple(sorted(set(as_axes(axis, x.rank) or range(x.rank))))
    if x.rank == 0:
        return x
    result = how(x, axes)
    if keepdim:
        return result
    return p.reshaped(result, [size for position, size in enumerate(x.shape) if position not in axes])


def _by(kind: str) -> Callable[[Value, Axes], Value]:
    return lambda x, axes: p.reduce(x, kind=kind, axes=axes)


def _mean(x: Value, axes: Axes) -> Value:
    if is_inexact(x.dtype):
        return p.converted(p.mean(widened(x), axes), x.dtype)
    # Paddle averages integers in float32. A wider sum keeps the truncation from showing its noise.
    return p.converted(p.converted(p.mean(p.converted(x, FLOAT64), axes), FLOAT32), x.dtype)


def _any(x: Value, axes: Axes) -> Value:
    if not all(proved_at_least(x.shape[axis], 1) for axis in axes):
        # An empty axis has no maximum.
        after = tuple(int(axis in axes) for axis in range(x.rank))
        x = p.pad(x, before=(0,) * x.rank, after=after, value=False)
    return p.reduce(x, kind="max", axes=axes)


@operator("sum")
def total(x: Value, axis: Ints = (), *, dtype: DType | None = None, keepdim: bool = False) -> Value:
    dtype = dtype or (INT64 if x.dtype in (BOOL, INT32) else x.dtype)
    return _reduce(p.converted(x, dtype), axis, keepdim, _by("sum"))


@operator()
def reduce_as(x: Value, target: Value) -> Value:
    """Sums over the axes along which `target` broadcasts to `x`."""
    if target.rank > x.rank:
        raise OperandError(f"reduce_as: {target.type} does not broadcast to {x.type}")
    shape = (1,) * (x.rank - target.rank) + target.shape
    for own, size in zip(x.shape, shape, strict=True):
        require_equal(size, 1 if size == 1 else own, "reduce_as: the target must broadcast to the input")
    axes = [axis for axis, size in enumerate(shape) if size == 1]
    return p.reshaped(total(x, axes) if axes else x, target.shape)


@operator()
def mean(x: Value, axis: Ints = (), *, keepdim: bool = False) -> Value:
    if x.dtype == BOOL:
        return _reduce(x, axis, keepdim, _any)
    return _reduce(x, axis, keepdim, _mean)


@operator()
def mean_all(x: Value) -> Value:
    return mean(x)


@operator("max")
def largest(x: Value, axis: Ints = (), *, keepdim: bool = False) -> Value:
    return _reduce(x, axis, keepdim, _by("max"))


@operator("min")
def smallest(x: Value, axis: Ints = (), *, keepdim: bool = False) -> Value:
    return _reduce(x, axis, keepdim, _by("min"))


@operator()
def amax(x: Value, *, axis: Ints = (), keepdim: bool = False) -> Value:
    return largest(x, axis, keepdim=keepdim)


@operator()
def amin(x: Value, *, axis: Ints = (), keepdim: bool = False) -> Value:
    return smallest(x, axis, keepdim=keepdim)


@operator()
def prod(x: Value, axis: Ints = (), *, keepdim: bool = False, reduce_all: bool = False) -> Value:
    return _reduce(x, () if reduce_all else axis, keepdim, _by("product"))


@operator("all")
def every(x: Value, *, axis: Sequence[int] = (), keepdim: bool = False) -> Value:
    return p.bitwise_not(some(p.equal(x, 0), axis=axis, keepdim=keepdim))


@operator("any")
def some(x: Value, *, axis: Sequence[int] = (), keepdim: bool = False) -> Value:
    return _reduce(p.converted(x, BOOL), axis, keepdim, _any)


@operator()
def equal_all(x: Value, y: Value) -> Value:
    if x.rank != y.rank:
        return p.constant(False, BOOL)
    same_shape = every(p.equal(p.size_tensor(x.shape), p.size_tensor(y.shape)))
    for axis, (a, b) in enumerate(zip(x.shape, y.shape, strict=True)):
        x, y = (p.narrow(value, axis, 0, minimum(a, b)) for value in (x, y))
    return p.bitwise_and(same_shape, every(p.equal(x, y)))


@operator()
def allclose(x: Value, y: Value, rtol: Scalar = 1e-5, atol: Scalar = 1e-8, *, equal_nan: bool = False) -> Value:
    return every(isclose(x, y, rtol, atol, equal_nan=equal_nan))


def _log_sum_exp(x: Value, axes: Axes) -> Value:
    if 0 in x.shape:
        return p.log(p.reduce(x, kind="sum", axes=axes))
    peak = p.stop_gradient(p.reduce(x, kind="max", axes=axes))
    shift = p.where(p.less(p.absolute(peak), math.inf), peak, 0)
    return p.add(p.log(p.reduce(p.exp(p.subtract(x, shift)), kind="sum", axes=axes)), shift)


@operator()
def logsumexp(x: Value, *, axis: Sequence[int] = (), keepdim: bool = False, reduce_all: bool = False) -> Value:
    x = as_float(x)
    return p.converted(_reduce(widened(x), () if reduce_all else axis, keepdim, _log_sum_exp), x.dtype)


@operator()
def p_norm(
    x: Value,
    *,
    porder: float = 2.0,
    axis: int = -1,
    epsilon: float = 1e-12,
    keepdim: bool = False,
    asvector: bool = False,
) -> Value:
    """The gradient at 0 is 0, which Paddle needs `epsilon` for."""
    axes, sizes = () if asvector else (axis,), p.absolute(widened(x))
    if math.isinf(porder):
        norm = (largest if porder > 0 else smallest)(sizes, axes, keepdim=keepdim)
    elif porder in (0, 1):
        norm = total(sizes if porder else p.converted(sizes, BOOL), axes, dtype=sizes.dtype, keepdim=keepdim)
    else:
        powers = total(p.multiply(sizes, sizes) if porder == 2 else p.power(sizes, porder), axes, keepdim=keepdim)
        zero = p.equal(powers, 0 if porder > 0 else math.inf)
        base = p.where(zero, 1, powers)
        norm = p.where(zero, 0, p.sqrt(base) if porder == 2 else p.power(base, 1 / porder))
    return p.converted(norm, real_dtype(x.dtype))


@operator()
def frobenius_norm(x: Value, axis: Ints = (), *, keep_dim: bool = False, reduce_all: bool = False) -> Value:
    wide = widened(x)
    return p.converted(p.sqrt(total(p.multiply(wide, wide), () if reduce_all else axis, keepdim=keep_dim)), x.dtype)


@operator()
def l1_norm(x: Value) -> Value:
    return p_norm(x, porder=1, asvector=True)


@operator()
def squared_l2_norm(x: Value) -> Value:
    return p.reshaped(p.converted(total(p.multiply(widened(x), widened(x))), x.dtype), (1,))


@operator()
def clip_by_norm(x: Value, *, max_norm: float) -> Value:
    if max_norm <= 0:
        raise OperandError(f"clip_by_norm: 'max_norm' must be positive, not {max_norm}")
    factor = p.divide(max_norm, p.maximum(p_norm(widened(x), asvector=True), max_norm))
    return p.converted(p.multiply(widened(x), factor), x.dtype)


@operator()
def dist(x: Value, y: Value, *, p: float = 2.0) -> Value:
    return p_norm(BINARY["subtract"](x, y), porder=p, asvector=True)


def _accumulate(x: Value, axis: Int, kind: str, exclusive: bool, reverse: bool) -> Value:
    axis = as_axis(axis, x.rank)
    result = widened(x if x.rank else p.reshaped(x, (1,)))
    if reverse:
        result = p.flipped(result, axis)
    if exclusive:
        nothing = (0,) * result.rank
        padded = p.pad(result, before=replace_size(nothing, axis, 1), after=nothing, value=int(kind == "product"))
        result = p.narrow(padded, axis, 0, result.shape[axis])
    result = p.scan(result, kind=kind, axis=axis)
    return p.reshaped(p.converted(p.flipped(result, axis) if reverse else result, x.dtype), x.shape)


@operator()
def cumsum(x: Value, axis: Int, *, flatten: bool = False, exclusive: bool = False, reverse: bool = False) -> Value:
    return _accumulate(p.reshaped(x, (x.type.count,)) if flatten else x, axis, "sum", exclusive, reverse)


@operator()
def cumprod(x: Value, *, dim: int, exclusive: bool = False, reverse: bool = False) -> Value:
    return _accumulate(x, dim, "product", exclusive, reverse)


@operator()
def logcumsumexp(
    x: Value, *, axis: int = -1, flatten: bool = False, exclusive: bool = False, reverse: bool = False
) -> Value:
    """Each round doubles the run of elements that a total covers. No one shift would suit all the totals."""
    x = p.reshaped(as_float(x), (x.type.count,) if flatten else x.shape)
    # Paddle's totals start from the lowest finite number.
    axis, lowest = as_axis(axis, x.rank) + 1, -largest_finite(x.dtype)
    totals = p.maximum(p.reshaped(widened(x), (1, *(x.shape or (1,)))), lowest)
    length, nothing = as_int(totals.shape[axis], "the size of the axis"), (0,) * totals.rank

    def earlier(distance: int) -> Value:
        border = replace_size(nothing, axis, distance)
        before, after = (nothing, border) if reverse else (border, nothing)
        return p.narrow(p.pad(totals, before=before, after=after, value=lowest), axis, distance * reverse, length)

    for power in range(max(length - 1, 0).bit_length()):
        totals = _log_sum_exp(p.concat(totals, earlier(2**power), axis=0), (0,))
    return p.converted(p.reshaped(earlier(1) if exclusive else totals, x.shape), x.dtype)


def _enter_running_extreme(kind: str) -> None:
    def running(x: Value, *, axis: int = -1, dtype: DType = INT64) -> list[Value]:
        """The values, and the last position where each was met."""
        axis = as_axis(axis, x.rank)
        if x.rank == 0:
            return [x, p.constant(0, dtype)]
        values = p.scan(x, kind=kind, axis=axis)
        leads = p.bitwise_or(p.equal(x, values), is_nan(x))
        places = p.along_axis(p.iota(length=x.shape[axis]), axis, x.rank)
        return [values, p.converted(p.scan(p.where(leads, places, 0), kind="max", axis=axis), dtype)]

    operator(f"cum{kind}")(running)


_enter_running_extreme("max")
_enter_running_extreme("min")
