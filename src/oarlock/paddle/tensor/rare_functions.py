"""Functions that few programs call."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from oarlock.errors import ArgumentTypeError, OperandError
from oarlock.ir.types import BOOL, FLOAT64, is_float
from oarlock.operators.arguments import as_axis
from oarlock.paddle.core.conversion import converted, to_tensor
from oarlock.paddle.core.dispatch import apply
from oarlock.paddle.core.exports import export_definitions
from oarlock.paddle.core.mutation import in_place, overwrite
from oarlock.paddle.core.promotion import floating, promoted
from oarlock.paddle.core.tensor import Tensor, method
from oarlock.paddle.tensor.conventions import listed, named, select
from oarlock.paddle.tensor.creation import linspace
from oarlock.paddle.tensor.random import normal, normal_, rand_like
from oarlock.paddle.tensor.reshaping import broadcast_shape


def _special(operator: str) -> Callable[..., Tensor]:
    def function(x: Tensor, name: str | None = None) -> Tensor:
        return apply(operator, floating(x))

    return named(operator, function)


erfinv, i0, i0e, i1, i1e = map(_special, ("erfinv", "i0", "i0e", "i1", "i1e"))


def positive(x: Tensor, name: str | None = None) -> Tensor:
    if x._dtype == BOOL:
        raise ArgumentTypeError("positive: takes numbers, not truth values")
    return x


@method
def frexp(x: Tensor, name: str | None = None) -> tuple[Tensor, Tensor]:
    """The exponent is a float too."""
    if not is_float(x._dtype):
        raise ArgumentTypeError(f"frexp: takes floats, not {x._dtype}")
    wide = converted(x, FLOAT64)
    size = select((wide == 0) | ~wide.isfinite(), 0.5, wide.detach().abs())
    exponent = size.log2().floor()
    # The logarithm of a number just under a power of 2 may round up.
    exponent = exponent + converted(size >= 2.0**exponent, FLOAT64)
    return converted(wide / 2.0 ** (exponent - 1) / 2, x._dtype), converted(exponent, x._dtype)


@method
def renorm(x: Tensor, p: float, axis: int, max_norm: float) -> Tensor:
    """Scales down each slice along `axis` whose norm is above `max_norm`."""
    others = [other for other in range(x.ndim) if other != as_axis(axis, x.ndim)]
    powers = x.abs() ** p
    totals = powers.sum(others, keepdim=True) if others else powers
    is_over = totals.detach() ** (1 / p) > max_norm
    # The root of a slice of zeros would have an infinite slope.
    return apply("multiply", x, select(is_over, max_norm / select(is_over, totals, 1) ** (1 / p), 1))


@method
def reduce_as(x: Tensor, target: Tensor, name: str | None = None) -> Tensor:
    return apply("reduce_as", x, target)


@method
def shard_index(input: Tensor, index_num: int, nshards: int, shard_id: int, ignore_value: int = -1) -> Tensor:
    shard = {"index_num": index_num, "nshards": nshards, "shard_id": shard_id}
    return apply("shard_index", input, ignore_value=ignore_value, **shard)


def multiplex(inputs: Sequence[Tensor], index: Tensor, name: str | None = None) -> Tensor:
    return apply("multiplex", list(inputs), index)


@method
def reverse(x: Tensor, axis: int | Sequence[int], name: str | None = None) -> Tensor:
    return apply("flip", x, axis=listed(axis))


@method
def scatter_reduce(
    input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, *, include_self: bool = True
) -> Any:
    how = {"sum": "add", "prod": "multiply"}.get(reduce, reduce)
    return input.put_along_axis(index, src, dim, how, include_self, broadcast=False)


@method
def take_along_dim(input: Tensor, indices: Tensor, dim: int | None = None) -> Any:
    return input.flatten()[indices.flatten()] if dim is None else input.take_along_axis(indices, dim)


def broadcast_shapes(*shapes: Sequence[int]) -> list[int]:
    return functools.reduce(broadcast_shape, shapes, list[int]())


@method
def histogram_bin_edges(
    input: Tensor, bins: int = 100, min: float = 0.0, max: float = 0.0, name: str | None = None
) -> Tensor:
    if max < min:
        raise OperandError(f"histogram_bin_edges: max {max} is below min {min}")
    low, high = (float(input.min()), float(input.max())) if min == max == 0 else (min, max)
    return linspace(low - (low == high) / 2, high + (low == high) / 2, bins + 1)


@method
def nextafter(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    return apply("nextafter", *promoted(x, y))


def log_normal(mean: Any = 1.0, std: Any = 2.0, shape: Any = None, name: str | None = None) -> Tensor:
    return apply("exp", normal(mean, std, shape))


@method
def log_normal_(x: Tensor, mean: float = 1.0, std: float = 2.0, name: str | None = None) -> Any:
    return normal_(x, mean, std).exp_()


@method
def cauchy_(x: Tensor, loc: float = 0, scale: float = 1, name: str | None = None) -> Tensor:
    return overwrite(x, ((rand_like(x) - 0.5) * np.pi).tan() * scale + loc)


@method
def geometric_(x: Tensor, probs: float | Tensor, name: str | None = None) -> Tensor:
    """As in Paddle, the numbers are not rounded to counts."""
    return overwrite(x, (-rand_like(x)).log1p() / (-to_tensor(probs, x.dtype)).log1p())


erfinv_, i0_, renorm_ = map(in_place, (erfinv, i0, renorm))

export_definitions(globals())
