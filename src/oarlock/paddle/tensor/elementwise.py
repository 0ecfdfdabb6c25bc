"""Elementwise functions of several operands."""

import math
from collections.abc import Sequence

from oarlock.errors import ArgumentTypeError, OperandError, UnsupportedError
from oarlock.ir.types import FLOAT64, is_float, is_integer
from oarlock.operators.arguments import require_one_of
from oarlock.paddle.core.conversion import converted
from oarlock.paddle.core.dispatch import RECORDER, apply
from oarlock.paddle.core.dtypes import float_or
from oarlock.paddle.core.exports import export_definitions
from oarlock.paddle.core.mutation import overwrite
from oarlock.paddle.core.promotion import compared, floating, promoted
from oarlock.paddle.core.tensor import Tensor, method
from oarlock.paddle.tensor.arithmetic import maximum, minimum
from oarlock.paddle.tensor.conventions import Operand, also_named, in_place_forms, into, select, stretched
from oarlock.paddle.tensor.dtype_limits import finfo, iinfo
from oarlock.paddle.tensor.unary import abs, exp, isinf, isnan, log1p, sqrt


@method
def scale(
    x: Tensor,
    scale: Operand = 1.0,
    bias: float = 0.0,
    bias_after_scale: bool = True,
    act: str | None = None,
    name: str | None = None,
) -> Tensor:
    result = apply("scale", x, scale, bias=float(bias), bias_after_scale=bias_after_scale)
    if act is None:
        return result
    require_one_of(act, ("relu", "sigmoid", "softmax", "tanh"), "act")
    return apply(act, result)


@method
def clip(
    x: Tensor,
    min: Operand | None = None,
    max: Operand | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    if isinstance(min, float) or isinstance(max, float):
        x = floating(x)
    if any(isinstance(bound, Tensor) and bound.size != 1 for bound in (min, max)):
        x = x if min is None else maximum(*compared(x, min))
        return into(out, x if max is None else minimum(*compared(x, max)))
    if isinstance(min, int | float) and isinstance(max, int | float) and min > max:
        raise OperandError(f"clip: min cannot exceed max, but they are {min} and {max}")
    if min is None or max is None:
        limits = finfo(x._dtype) if is_float(x._dtype) else iinfo(x._dtype)
        min, max = limits.min if min is None else min, limits.max if max is None else max
    return into(out, apply("clip", x, min, max))


@method
def add_n(inputs: Tensor | Sequence[Tensor], name: str | None = None) -> Tensor:
    terms = [inputs] if isinstance(inputs, Tensor) else list(inputs)
    if not terms:
        raise OperandError("add_n: needs at least one tensor")
    return apply("add_n", terms)


@method
def increment(x: Tensor, value: float = 1.0, name: str | None = None) -> Tensor:
    """In place."""
    if x.size != 1:
        raise OperandError(f"increment: takes a tensor of one element, not one of shape {x.shape}")
    return overwrite(x, scale(x, 1.0, value))


@method
def lerp(x: Tensor, y: Tensor, weight: Operand, name: str | None = None) -> Tensor:
    return x + (y - x) * weight


@method
def fmax(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    return select((x >= y) | isnan(y), x, y)


@method
def fmin(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    return select((x <= y) | isnan(y), x, y)


@method
def atan2(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    return apply("atan2", *stretched(*promoted(x, y)))


@method
def hypot(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    x, y = map(floating, promoted(x, y))
    a, b = converted(x, FLOAT64), converted(y, FLOAT64)
    return converted(sqrt(a * a + b * b), x._dtype)


@method
def logaddexp(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    x, y = map(floating, promoted(x, y))
    # Two equal infinities have no difference.
    gap = select(isinf(x) & (x == y), 0, x - y)
    return maximum(x, y) + log1p(exp(-abs(gap)))


@method
def heaviside(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    x, y = promoted(x, y)
    return select(x == 0, y, converted(x > 0, x._dtype))


@method
def copysign(x: Tensor, y: Operand, name: str | None = None) -> Tensor:
    return apply("copysign", x, y if isinstance(y, Tensor) else Tensor(float(y)))


@method
def ldexp(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    dtype = FLOAT64 if FLOAT64 in (x._dtype, y._dtype) else float_or(None)
    return converted(converted(x, FLOAT64) * 2.0 ** converted(y, FLOAT64), dtype)


@method
def gcd(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    x, y = promoted(x, y)
    if not is_integer(x._dtype):
        raise ArgumentTypeError(f"gcd: takes integers, not {x._dtype}")
    if RECORDER.get() is not None:
        raise UnsupportedError("gcd: the number of Euclid's steps depends on the data, so it needs eager mode")
    x, y = abs(x + y * 0), abs(y)  # The sum broadcasts.
    while y._array.any():
        done = y == 0
        x, y = select(done, x, y), x % select(done, 1, y)
    return x


@method
def lcm(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    divisor = gcd(x, y)
    return abs(x // select(divisor == 0, 1, divisor) * y)


@method
def nan_to_num(
    x: Tensor, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None, name: str | None = None
) -> Tensor:
    if not is_float(x._dtype):
        return apply("assign", x)
    limits = finfo(x._dtype)
    result = select(x == math.inf, limits.max if posinf is None else posinf, x)
    result = select(x == -math.inf, limits.min if neginf is None else neginf, result)
    return select(isnan(x), nan, result)


scale_, clip_, lerp_, hypot_, copysign_ = in_place_forms(scale, clip, lerp, hypot, copysign)
ldexp_, gcd_, lcm_, nan_to_num_ = in_place_forms(ldexp, gcd, lcm, nan_to_num)
clamp, clamp_ = also_named(clip, "clamp"), also_named(clip_, "clamp_")

export_definitions(globals())
