"""Functions of single elements."""

import math
from collections.abc import Callable

from oarlock.errors import ArgumentTypeError
from oarlock.ir.types import BOOL, FLOAT32, is_float, is_inexact
from oarlock.paddle.core.conversion import converted
from oarlock.paddle.core.dispatch import apply, dispatch
from oarlock.paddle.core.exports import export_definitions
from oarlock.paddle.core.promotion import floating
from oarlock.paddle.core.tensor import Tensor, method
from oarlock.paddle.tensor.conventions import also_named, in_place_forms, into, named, require_tensor

_KEEP_INTEGERS = ("abs", "sign", "square", "floor", "ceil", "isnan", "isinf", "isfinite")


def _unary(operator: str) -> Callable[..., Tensor]:
    def function(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
        if type(x) is not Tensor:
            require_tensor(x, operator)
        if x._data is None and operator not in _KEEP_INTEGERS and not is_inexact(x._dtype):
            x = converted(x, FLOAT32)  # Paddle casts integers before the operator, which has no kernel for them.
        result = dispatch(operator, (x,), {})[0]
        return result if out is None else into(out, result)

    return named(operator, function)


abs = also_named(_unary("abs"), "__abs__")
sign, square, reciprocal, sqrt, rsqrt = map(_unary, ("sign", "square", "reciprocal", "sqrt", "rsqrt"))
exp, expm1, log, log1p, log2, log10, erf = map(_unary, ("exp", "expm1", "log", "log1p", "log2", "log10", "erf"))
sin, cos, tan, asin, acos, atan = map(_unary, ("sin", "cos", "tan", "asin", "acos", "atan"))
sinh, cosh, tanh, asinh, acosh, atanh = map(_unary, ("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"))
floor, ceil = map(_unary, ("floor", "ceil"))
isnan, isinf, isfinite = map(_unary, ("isnan", "isinf", "isfinite"))
sigmoid = _unary("sigmoid")
sgn = also_named(sign, "sgn")


@method
def trunc(input: Tensor, name: str | None = None) -> Tensor:
    return apply("trunc", input)


@method
def round(x: Tensor, decimals: int = 0, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """A half goes to the even neighbour."""
    return into(out, apply("round", x, decimals=decimals))


@method
def frac(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    return into(out, x - trunc(x))


@method
def deg2rad(x: Tensor, name: str | None = None) -> Tensor:
    return x * (math.pi / 180)


@method
def rad2deg(x: Tensor, name: str | None = None) -> Tensor:
    return x * (180 / math.pi)


@method
def sinc(x: Tensor, name: str | None = None) -> Tensor:
    x = floating(x)
    # Paddle gives 1 wherever the quotient is NaN: at infinities too.
    is_open, one = (x == 0) | ~isfinite(x * math.pi), apply("full_like", x, 1, dtype=x._dtype)
    angle = apply("where", is_open, one, x * math.pi)
    return apply("where", is_open, one, sin(angle) / angle)


@method
def stanh(x: Tensor, scale_a: float = 0.67, scale_b: float = 1.7159, name: str | None = None) -> Tensor:
    return tanh(x * scale_a) * scale_b


@method
def logit(x: Tensor, eps: float | None = None, name: str | None = None) -> Tensor:
    chance = apply("clip", floating(x), eps, 1 - eps) if eps else x
    return log(chance / (1 - chance))


@method
def isposinf(x: Tensor, name: str | None = None) -> Tensor:
    return x == math.inf


@method
def isneginf(x: Tensor, name: str | None = None) -> Tensor:
    return x == -math.inf


@method
def signbit(x: Tensor, name: str | None = None) -> Tensor:
    """The reciprocal tells the two zeros apart."""
    return (x < 0) | (reciprocal(x) < 0) if is_float(x._dtype) else x < 0


abs_, square_, reciprocal_, sqrt_, rsqrt_ = in_place_forms(abs, square, reciprocal, sqrt, rsqrt)
exp_, expm1_, log_, log1p_, log2_, log10_, erf_ = in_place_forms(exp, expm1, log, log1p, log2, log10, erf)
sin_, cos_, tan_, asin_, acos_, atan_ = in_place_forms(sin, cos, tan, asin, acos, atan)
sinh_, cosh_, tanh_, asinh_, acosh_, atanh_ = in_place_forms(sinh, cosh, tanh, asinh, acosh, atanh)
floor_, ceil_, trunc_, round_, frac_ = in_place_forms(floor, ceil, trunc, round, frac)
sigmoid_, sinc_, logit_ = in_place_forms(sigmoid, sinc, logit)


def positive(x: Tensor, name: str | None = None) -> Tensor:
    if x._dtype == BOOL:
        raise ArgumentTypeError("positive: takes numbers, not truth values")
    return x


export_definitions(globals())
