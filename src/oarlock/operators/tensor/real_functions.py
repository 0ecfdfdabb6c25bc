"""Trigonometry, logarithms, rounding and tests of single elements."""

import math
from collections.abc import Callable

from oarlock import primitives as p
from oarlock.ir import Value
from oarlock.ir.types import BOOL, FLOAT64, complex_dtype, is_complex, is_inexact
from oarlock.operators.arguments import Scalar, as_scalar
from oarlock.operators.operator import operator
from oarlock.operators.tensor.arithmetic import as_float, enter_unary


def is_nan(x: Value) -> Value:
    return p.bitwise_not(p.equal(x, x))


def _is_inf(x: Value) -> Value:
    return p.equal(p.absolute(x), math.inf) if is_inexact(x.dtype) else p.full(x.shape, False, BOOL)


def _is_finite(x: Value) -> Value:
    return p.less(p.absolute(x), math.inf) if is_inexact(x.dtype) else p.full(x.shape, True, BOOL)


def _ceil(x: Value) -> Value:
    return p.negate(p.floor(p.negate(x))) if is_inexact(x.dtype) else x


def sign(x: Value) -> Value:
    if is_complex(x.dtype):
        size = p.absolute(x)
        return p.divide(x, p.converted(p.where(p.equal(size, 0), 1, size), x.dtype))
    signs = p.subtract(p.converted(p.less(0, x), x.dtype), p.converted(p.less(x, 0), x.dtype))
    # The rounding is there for its gradient of 0.
    return p.where(is_nan(x), p.floor(x), signs) if is_inexact(x.dtype) else signs


def _cosh(x: Value) -> Value:
    # Halving the exponent keeps it from overflowing before the result does.
    root = p.exp(p.multiply(x, 0.5))
    inverse = p.exp(p.multiply(x, -0.5))
    return p.add(p.multiply(p.multiply(root, 0.5), root), p.multiply(p.multiply(inverse, 0.5), inverse))


def _atanh(x: Value) -> Value:
    return p.multiply(p.subtract(p.log1p(x), p.log1p(p.negate(x))), 0.5)


def _atan(x: Value) -> Value:
    if not is_complex(x.dtype):
        return p.atan2(x, 1)
    i = p.constant(1j, x.dtype)
    return p.divide(_atanh(p.multiply(x, i)), i)


def _acosh(x: Value) -> Value:
    sine = p.multiply(p.sqrt(p.subtract(x, 1)), p.sqrt(p.add(x, 1)))
    return p.log(p.add(x, sine)) if is_complex(x.dtype) else p.asinh(sine)


_REAL: dict[str, Callable[[Value], Value]] = {
    "sin": p.sin,
    "cos": p.cos,
    "tan": p.tan,
    "asin": p.asin,
    "acos": p.acos,
    "atan": _atan,
    "sinh": p.sinh,
    "cosh": _cosh,
    "asinh": p.asinh,
    "acosh": _acosh,
    "atanh": _atanh,
    "expm1": p.expm1,
    "log1p": p.log1p,
    "log2": lambda x: _logarithm(x, 2),
    "log10": lambda x: _logarithm(x, 10),
}

_EXACT = {"ceil": _ceil, "sign": sign, "isnan": is_nan, "isinf": _is_inf, "isfinite": _is_finite}


def _logarithm(x: Value, base: int) -> Value:
    """Exact at powers of the base, since callers take its floor."""
    if is_complex(x.dtype):
        return p.divide(p.log(x), math.log(base))
    quotient = p.divide(p.log(p.converted(x, FLOAT64)), math.log(base))
    nearest = p.rint(quotient)
    exact = p.bitwise_and(p.equal(p.power(base, nearest), p.converted(x, FLOAT64)), _is_finite(quotient))
    correction = p.stop_gradient(p.where(exact, p.subtract(nearest, quotient), 0))
    return p.converted(p.add(quotient, correction), x.dtype)


def _on_floats(function: Callable[[Value], Value]) -> Callable[[Value], Value]:
    return lambda x: function(as_float(x))


for _name, _function in _REAL.items():
    enter_unary(_name, _on_floats(_function))
for _name, _function in _EXACT.items():
    enter_unary(_name, _function)


@operator()
def trunc(input: Value) -> Value:
    return p.where(p.less(input, 0), _ceil(input), p.floor(input)) if is_inexact(input.dtype) else input


@operator("round")
def rounded(x: Value, *, decimals: int = 0) -> Value:
    if not is_inexact(x.dtype):
        return x
    if decimals == 0:
        return p.rint(x)
    there, back = (p.multiply, p.divide) if decimals > 0 else (p.divide, p.multiply)
    factor = 10.0 ** abs(decimals)
    return back(p.rint(there(x, factor)), factor)


@operator()
def nextafter(x: Value, y: Value) -> Value:
    return p.next_after(x, y)


@operator()
def atan2(x: Value, y: Value) -> Value:
    dtype = x.dtype if is_inexact(x.dtype) else FLOAT64
    return p.atan2(p.converted(x, dtype), p.converted(y, dtype))


@operator()
def logit(x: Value, *, eps: float = 1e-6) -> Value:
    """With an `eps` of 0, what lies outside 0 to 1 gives NaN."""
    x = p.clamp(as_float(x), eps, 1 - eps) if eps else as_float(x)
    return p.log(p.divide(x, p.subtract(1, x)))


@operator()
def lerp(x: Value, y: Value, weight: Value) -> Value:
    return p.add(x, p.multiply(weight, p.subtract(y, x)))


@operator()
def fmax(x: Value, y: Value) -> Value:
    return p.where(p.bitwise_or(p.less(x, y), is_nan(x)), y, x)


@operator()
def fmin(x: Value, y: Value) -> Value:
    return p.where(p.bitwise_or(p.less(y, x), is_nan(x)), y, x)


@operator()
def heaviside(x: Value, y: Value) -> Value:
    return p.where(p.equal(x, 0), y, p.converted(p.less(0, x), x.dtype))


@operator()
def isclose(x: Value, y: Value, rtol: Scalar = 1e-5, atol: Scalar = 1e-8, *, equal_nan: bool = False) -> Value:
    x, y = (p.converted(value, complex_dtype(FLOAT64) if is_complex(x.dtype) else FLOAT64) for value in (x, y))
    allowed = p.add(as_scalar(atol, FLOAT64), p.multiply(as_scalar(rtol, FLOAT64), p.absolute(y)))
    near = p.bitwise_and(p.less_equal(p.absolute(p.subtract(x, y)), allowed), _is_finite(y))
    close = p.bitwise_or(p.equal(x, y), near)
    return p.bitwise_or(close, p.bitwise_and(is_nan(x), is_nan(y))) if equal_nan else close


@operator()
def copysign(x: Value, y: Value) -> Value:
    return p.where(p.equal(_has_minus(x), _has_minus(y)), x, x if x.dtype == BOOL else p.negate(x))


def _has_minus(x: Value) -> Value:
    """The reciprocal tells the two zeros apart."""
    return p.bitwise_or(p.less(x, 0), p.less(p.divide(1, x), 0)) if is_inexact(x.dtype) else p.less(x, 0)
