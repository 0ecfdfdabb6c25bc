"""The logarithm of the gamma function, its derivatives, and the incomplete gamma function."""

import math

import numpy as np

from oarlock.errors import OperandTypeError
from oarlock.ir import Array, TensorType
from oarlock.ir.types import is_float
from oarlock.primitives.broadcasting import aligned_shape
from oarlock.primitives.elementwise import Elementwise
from oarlock.primitives.primitive import common_dtype

# The even Bernoulli numbers, from the second. With them the asymptotic series is exact in float64 beyond `_SHIFT`.
_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510)
_SHIFT = 12
_LARGEST_ARGUMENT = 1e305
# Beyond this shape, the cube root of a gamma number is normal to nine digits, and the sums take too many terms.
_NEARLY_NORMAL = 1e7


def _polygamma_of_positive(x: Array, n: int) -> Array:
    """The recurrence takes it to where the series holds."""
    far = x + _SHIFT + n
    total = -np.log(far) if n == 0 else far**-n / n
    total += far ** -(n + 1) / 2 + sum((x + step) ** -(n + 1) for step in range(_SHIFT + n))
    for k, number in enumerate(_BERNOULLI, 1):
        total += number * math.comb(2 * k + n - 1, n) / (2 * k) * far ** -(2 * k + n)
    return np.asarray(total * (-1) ** (n + 1) * np.prod(np.arange(1.0, n + 1)))


def _polygamma(x: Array, n: int) -> Array:
    """Negative numbers are reflected. Each derivative of the cotangent is a polynomial in it."""
    mirrored, derivative = _polygamma_of_positive(np.where(x < 0, 1 - x, x), n), np.array([1.0, 0.0])
    for _ in range(n):
        derivative = np.polymul(np.polyder(derivative), [-1, 0, -1])
    reflected = (-1) ** n * mirrored - np.pi ** (n + 1) * np.polyval(derivative, 1 / np.tan(np.pi * (x - np.rint(x))))
    return np.where(x < 0, np.where(x == np.rint(x), (-1) ** (n + 1) * np.inf if n else np.nan, reflected), mirrored)


def _log_gamma(x: Array, *, order: int) -> Array:
    wide = x.astype(np.float64)
    if order:
        return _polygamma(wide, order - 1).astype(x.dtype)
    is_infinite = ((wide <= 0) & (wide == np.floor(wide))) | (wide > _LARGEST_ARGUMENT)
    logs = np.fromiter(map(math.lgamma, np.where(is_infinite, 1, wide).ravel().tolist()), np.float64, x.size)
    return np.where(is_infinite, np.inf, logs.reshape(x.shape)).astype(x.dtype)


def _log_gamma_type(x: TensorType, *, order: int) -> TensorType:
    if not is_float(x.dtype):
        raise OperandTypeError(f"the gamma function takes floating-point numbers, not {x.dtype}")
    return x


# The derivative of that order: 1 is the digamma function.
log_gamma = Elementwise("log_gamma", _log_gamma_type, _log_gamma)


def _series(a: Array, x: Array) -> Array:
    term = total = 1 / a
    step = 0
    while (term > total * 1e-17).any():
        step += 1
        term = term * x / (a + step)
        total = total + term
    return total


def _continued_fraction(a: Array, x: Array) -> Array:
    """Legendre's, by Lentz's method."""
    b = x + 1 - a
    above, below = np.full_like(x, np.inf), 1 / b
    total, is_open, step = below, np.ones(x.shape, bool), 0
    while is_open.any():
        step += 1
        numerator, b = step * (a - step), b + 2
        above, below = b + numerator / above, 1 / (b + numerator * below)
        total = np.where(is_open, total * above * below, total)
        is_open &= np.abs(above * below - 1) > 1e-15
    return np.asarray(total)


def _upper_gamma(shapes: Array, limits: Array) -> Array:
    """Paddle gives 1 for a shape of 0."""
    a, x = np.broadcast_arrays(shapes.astype(np.float64), limits.astype(np.float64))
    is_valid = (a >= 0) & (x >= 0)
    result = np.where(is_valid, np.where((x == np.inf) & (a > 0), 0.0, 1.0), np.nan)
    is_inner = (a > 0) & (x > 0) & np.isfinite(a) & np.isfinite(x)
    is_huge = is_inner & (a > _NEARLY_NORMAL)
    variance = 1 / (9 * a[is_huge])
    scores = (np.cbrt(x[is_huge] / a[is_huge]) - 1 + variance) / np.sqrt(2 * variance)
    result[is_huge] = [math.erfc(score) / 2 for score in scores]
    for is_lower in (True, False):
        chosen = is_inner & ~is_huge & ((x < a + 1) == is_lower)
        own, limit = a[chosen], x[chosen]
        scale = np.exp(own * np.log(limit) - limit - _log_gamma(own, order=0))
        result[chosen] = 1 - scale * _series(own, limit) if is_lower else scale * _continued_fraction(own, limit)
    return result.astype(shapes.dtype)


def _upper_gamma_type(a: TensorType, x: TensorType) -> TensorType:
    return _log_gamma_type(TensorType(common_dtype("upper_gamma", a, x), aligned_shape(a.shape, x.shape)), order=0)


# The share of the gamma function's integral, for the shape `a`, that lies beyond `x`.
upper_gamma = Elementwise("upper_gamma", _upper_gamma_type, _upper_gamma)
