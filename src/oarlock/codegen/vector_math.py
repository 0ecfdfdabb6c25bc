"""Mathematical functions as branch-free vector code, so that generated code needs no C library.

The approximations are for float32. Their coefficients are minimax fits of the relative error, which stays
within a few units in the last place. Every function passes NaN on.
"""

import math
from collections.abc import Callable, Sequence

from oarlock.codegen.registers import Index, Reg, fma, lanewise, larger, select, shuffle, smaller
from oarlock.codegen.types import F32, F64, I32, I64

# Adding this to a small float32 rounds it to an integer, which the low bits then hold.
ROUNDER = 1.5 * 2**23
# Adding 0.5 itself would carry the float just below 0.5 up to 1.
_ALMOST_HALF = 0.5 - 2**-25
# The high part has few bits, so its product with an exponent is exact.
_LN2_HIGH = 355 / 512
_LN2_LOW = math.log(2) - _LN2_HIGH

_EXP = (1, 0.999999689, 0.499991156, 0.16667675, 0.0419025073, 0.00828946809)
# The ratio reaches 1 at 3.92. Here it is past 1 however it rounds, so that GELU of a huge negative number is 0.
_ERF_LIMIT = 4.2
_ERF_TOP = (1.12837915, 0.190407295, 0.0527488375, 0.00376565396, 0.000284883813, 2.05008413e-06)
_ERF_BOTTOM = (1, 0.502076812, 0.114109459, 0.0149692902, 0.00116254497, 3.80917395e-05)
_TANH_TOP = (1, 0.133797177, 0.00349403427, 2.05834771e-05, 1.33190669e-08)
_TANH_BOTTOM = (1, 0.467130329, 0.0258710721, 0.000328309239, 7.76201723e-07)


def exp(x: Reg, low: float = -math.inf, high: float = math.inf) -> Reg:
    """Of `x` clamped to a range, which costs nothing."""
    x = clamp(x, max(low, -87.5), min(high, 89))
    shifted = fma(x, 1 / math.log(2), ROUNDER + 126)
    exponent = shifted - (ROUNDER + 126)
    rest = fma(exponent, -_LN2_LOW, fma(exponent, -_LN2_HIGH, x))
    # Half the power of two and twice the polynomial: 2**128 has no float32, and the least exponent gives 0.
    half_power = (shifted.bits_as(I32) << 23).bits_as(F32)
    return polynomial(rest, [2 * coefficient for coefficient in _EXP]) * half_power


def log(x: Reg) -> Reg:
    # x is 2**exponent * fraction, with the fraction between sqrt(1/2) and sqrt(2).
    bits = x.bits_as(I32)
    exponent = (bits - 0x3F3504F3) >> 23
    fraction = (bits - (exponent << 23)).bits_as(F32)
    ratio = (fraction - 1) / (fraction + 1)
    series = ratio * polynomial(ratio * ratio, [2 / n for n in (1, 3, 5, 7, 9)])
    result = fma(exponent.to(F32), math.log(2), series)
    special = select(x.equals(0), -math.inf, select(x < 0, math.nan, x))
    return select((x > 0) & (x < math.inf), result, special)


def log1p(x: Reg) -> Reg:
    """The quotient makes up for what rounding `1 + x` has lost."""
    rounded = x + 1
    corrected = log(rounded) * (x / (rounded - 1))
    return select(rounded.equals(1) | rounded.equals(math.inf), x, corrected)


def expm1(x: Reg) -> Reg:
    """Taylor's series near 0, where subtracting 1 would cancel."""
    series = polynomial(x, [1 / math.factorial(power) for power in range(1, 9)])
    return select(absolute(x) < 0.5, series * x, exp(x) - 1)


def sigmoid(x: Reg) -> Reg:
    return 1 / (exp(-x) + 1)


def tanh(x: Reg) -> Reg:
    return _saturating_ratio(x, 9.02, _TANH_TOP, _TANH_BOTTOM)


def erf(x: Reg) -> Reg:
    return _saturating_ratio(x, _ERF_LIMIT, _ERF_TOP, _ERF_BOTTOM)


def gelu(x: Reg) -> Reg:
    """`x / 2 * (1 + erf(x / sqrt(2)))`, with the constants inside the coefficients."""
    top = [coefficient / 2 ** (power + 1.5) for power, coefficient in enumerate(_ERF_TOP)]
    bottom = [coefficient / 2**power for power, coefficient in enumerate(_ERF_BOTTOM)]
    return x * (_saturating_ratio(x, _ERF_LIMIT * math.sqrt(2), top, bottom, 0.5) + 0.5)


def floor(x: Reg) -> Reg:
    """Through integers, since SSE2 has no instruction for it."""
    truncated = x.to(I32).to(F32)
    has_fraction = (absolute(x) < 2**23) & ~truncated.equals(x)
    return select(has_fraction, select(truncated > x, truncated - 1, truncated), x)


def rint(x: Reg) -> Reg:
    """For float64 too. The addition itself rounds, with ties to even."""
    magnitude, whole = absolute(x), 2.0 ** (23 if x.type.bits == 32 else 52)
    return select(magnitude < whole, lanewise("copysign", (magnitude + whole) - whole, x), x)


def rint_small(x: Reg) -> Reg:
    """For a float32 below 2**22. Zero loses its sign."""
    return (x + ROUNDER) - ROUNDER


def round_to_low_bits(x: Reg) -> Reg:
    """For a small float32: an int32 whose low 22 bits are those of the nearest integer, with ties to even."""
    return (x + ROUNDER).bits_as(I32)


def add_half(x: Reg, may_be_negative: bool) -> Reg:
    """Truncating the result rounds `x` to the nearest integer, with ties away from zero."""
    return x + (lanewise("copysign", _ALMOST_HALF, x) if may_be_negative else _ALMOST_HALF)


def absolute(x: Reg) -> Reg:
    return lanewise("fabs", x) if x.type.is_float else select(x < 0, -x, x)


def maximum(a: Reg, b: Reg) -> Reg:
    return select(a.equals(a), larger(a, b), a) if a.type.is_float else larger(a, b)


def minimum(a: Reg, b: Reg) -> Reg:
    return select(a.equals(a), smaller(a, b), a) if a.type.is_float else smaller(a, b)


def floor_divide(a: Reg, b: Reg) -> Reg:
    """For integers of any sign. Dividing by zero gives 0, as in NumPy, and does not trap."""
    x, y = a.to(I64), b.to(I64)
    quotient = absolute(x) // select(y.equals(0), 1, absolute(y))
    inexact = ~(quotient * absolute(y)).equals(absolute(x))
    floored = select((x ^ y) < 0, -quotient - inexact.to(I64), quotient)
    return select(y.equals(0), 0, floored).to(a.type.element)


def divide_index(index: Reg, divisor: Index, reciprocal: Reg | None = None) -> Reg:
    """Floor division by a positive divisor. Its float64 `reciprocal` is exact enough for indices below 2**50."""
    if isinstance(divisor, int) and divisor.bit_count() == 1:
        return index >> divisor.bit_length() - 1
    sign = index >> 63
    if reciprocal is None:
        return (index ^ sign) // divisor ^ sign
    return ((index.to(F64) + 0.5) * reciprocal).to(I64) + sign


def across_lanes(x: Reg, combine: Callable[[Reg, Reg], Reg]) -> Reg:
    """Combines the lanes of a vector into a scalar, by halves."""
    while x.type.lanes > 1:
        half = x.type.lanes // 2
        x = combine(shuffle(x, x, range(half)), shuffle(x, x, range(half, 2 * half)))
    return x.derive(f"extractelement {x}, i32 0", x.type.element)


def clamp(x: Reg, low: float, high: float) -> Reg:
    return smaller(high, larger(low, x))


def polynomial(x: Reg, coefficients: Sequence[float]) -> Reg:
    result = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = fma(result, x, coefficient)
    return result


def _saturating_ratio(x: Reg, limit: float, top: Sequence[float], bottom: Sequence[float], peak: float = 1) -> Reg:
    """An odd function that rounds to `peak` from `limit` on."""
    x = clamp(x, -limit, limit)
    square = x * x
    return clamp(x * polynomial(square, top) / polynomial(square, bottom), -peak, peak)
