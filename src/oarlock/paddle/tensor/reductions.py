"""Sums, extremes and other reductions over axes. No axis means all of them."""

from typing import Any

from oarlock.ir.types import BOOL, INT64, is_inexact
from oarlock.operators.arguments import as_axis
from oarlock.paddle.core.conversion import converted
from oarlock.paddle.core.dispatch import apply, dispatch
from oarlock.paddle.core.dtypes import DTypeLike, as_dtype
from oarlock.paddle.core.exports import export_definitions
from oarlock.paddle.core.mutation import in_place
from oarlock.paddle.core.tensor import Tensor, method
from oarlock.paddle.tensor.conventions import Axes, into, listed, positive_axes, select


@method
def sum(
    x: Tensor,
    axis: Axes = None,
    dtype: Any = None,
    keepdim: Any = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    if type(dtype) is bool:  # PyTorch has `keepdim` before `dtype`.
        dtype, keepdim = keepdim or None, dtype
    attrs = {"dtype": None if dtype is None else as_dtype(dtype), "keepdim": keepdim}
    (result,) = dispatch("sum", (x, [] if axis is None else listed(axis)), attrs)
    return result if out is None else into(out, result)


@method
def mean(
    x: Tensor,
    axis: Axes = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
) -> Tensor:
    return into(
        out, apply("mean", x if dtype is None else converted(x, as_dtype(dtype)), listed(axis), keepdim=keepdim)
    )


@method
def max(x: Tensor, axis: Axes = None, keepdim: bool = False, name: str | None = None) -> Tensor:
    return apply("max", x, listed(axis), keepdim=keepdim)


@method
def min(x: Tensor, axis: Axes = None, keepdim: bool = False, name: str | None = None) -> Tensor:
    return apply("min", x, listed(axis), keepdim=keepdim)


@method
def amax(
    x: Tensor, axis: Axes = None, keepdim: bool = False, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    return into(out, max(x, axis, keepdim))


@method
def amin(
    x: Tensor, axis: Axes = None, keepdim: bool = False, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    return into(out, min(x, axis, keepdim))


@method
def prod(
    x: Tensor,
    axis: Axes = None,
    keepdim: bool = False,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    x = x if dtype is None else converted(x, as_dtype(dtype))
    return into(out, apply("prod", x, listed(axis), keepdim=keepdim, reduce_all=axis is None))


@method
def all(
    x: Tensor, axis: Axes = None, keepdim: bool = False, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    return into(out, apply("all", x, axis=positive_axes(axis, x.ndim), keepdim=keepdim))


@method
def any(
    x: Tensor, axis: Axes = None, keepdim: bool = False, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    return into(out, apply("any", x, axis=positive_axes(axis, x.ndim), keepdim=keepdim))


@method
def logsumexp(
    x: Tensor, axis: Axes = None, keepdim: bool = False, name: str | None = None, *, out: Tensor | None = None
) -> Tensor:
    axes = positive_axes(axis, x.ndim)
    return into(out, apply("logsumexp", x, axis=axes, keepdim=keepdim, reduce_all=len(axes) == x.ndim))


@method
def nansum(
    x: Tensor, axis: Axes = None, dtype: DTypeLike | None = None, keepdim: bool = False, name: str | None = None
) -> Tensor:
    return sum(select(x == x, x, 0) if is_inexact(x._dtype) else x, axis, dtype, keepdim)


@method
def nanmean(x: Tensor, axis: Axes = None, keepdim: bool = False, name: str | None = None) -> Tensor:
    return nansum(x, axis, keepdim=keepdim) / converted(sum(x == x, axis, keepdim=keepdim), x._dtype)


@method
def count_nonzero(x: Tensor, axis: Axes = None, keepdim: bool = False, name: str | None = None) -> Tensor:
    return sum(converted(x, BOOL), axis, INT64, keepdim)


@method
def reduce_as(x: Tensor, target: Tensor, name: str | None = None) -> Tensor:
    return apply("reduce_as", x, target)


@method
def renorm(x: Tensor, p: float, axis: int, max_norm: float) -> Tensor:
    """Scales down each slice along `axis` whose norm is above `max_norm`."""
    others = [other for other in range(x.ndim) if other != as_axis(axis, x.ndim)]
    powers = x.abs() ** p
    totals = powers.sum(others, keepdim=True) if others else powers
    is_over = totals ** (1 / p) > max_norm
    # The root of a slice of zeros would have an infinite slope.
    return apply("multiply", x, select(is_over, max_norm / select(is_over, totals, 1) ** (1 / p), 1))


renorm_ = in_place(renorm)

export_definitions(globals())
