"""Float32 functions that work in float64 inside, because rounding their argument would cost them their digits."""

import math

from oarlock.codegen.registers import Reg, fma, lanewise, select
from oarlock.codegen.types import F32, F64, I32, I64
from oarlock.codegen.vector_math import absolute, clamp, polynomial, rint

# The first 196 bits after the point of 1 / (2 pi).
_TURNS_PER_RADIAN = 0x28BE60DB9391054A7F09D5F47D4D377036D8A5664F10E4107
# The product of so many bits with a float32 is exact in float64.
_PIECE_BITS, _PIECES = 28, 7
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD


def sin(x: Reg) -> Reg:
    return select(x.equals(0), x, _sine_of_turns(_turns(x)))


def cos(x: Reg) -> Reg:
    return _sine_of_turns(0.25 - absolute(_turns(x)))


def power(x: Reg, y: Reg) -> Reg:
    """With the special cases of C's `powf`."""
    lanes = max(x.type.lanes, y.type.lanes)
    x, y = x.splat(lanes), y.splat(lanes)
    size = absolute(x)
    magnitude = _exp2(y.to(F64) * _log2(size)).to(F32)
    magnitude = select(y.equals(0) | x.equals(1) | (size.equals(1) & y.equals(y)), 1, magnitude)
    is_whole = rint(y).equals(y)
    is_odd = is_whole & ~rint(y * 0.5).equals(y * 0.5)
    signed = select(is_odd & (x.bits_as(I32) < 0), -magnitude, magnitude)
    return select((x < 0) & (size < math.inf) & ~is_whole, math.nan, signed)


def _turns(x: Reg) -> Reg:
    """The angle in turns, from -1/2 to 1/2. Whole turns drop out of each partial product exactly."""
    wide = x.to(F64)
    total = wide.like(0)
    for number in range(_PIECES):
        bits = _TURNS_PER_RADIAN >> _PIECE_BITS * (_PIECES - 1 - number) & (1 << _PIECE_BITS) - 1
        total = _fraction(total + _fraction(wide * math.ldexp(bits, -_PIECE_BITS * (number + 1))))
    return total


def _fraction(x: Reg) -> Reg:
    return x - rint(x)


def _sine_of_turns(turns: Reg) -> Reg:
    folded = select(absolute(turns) > 0.25, lanewise("copysign", 0.5, turns) - turns, turns)
    series = [(-1) ** (n // 2) * math.tau**n / math.factorial(n) for n in range(1, 15, 2)]
    return (folded * polynomial(folded * folded, series)).to(F32)


def _log2(size: Reg) -> Reg:
    """From a float32 that is not negative, to float64."""
    wide = size.to(F64)
    bits = wide.bits_as(I64)
    exponent = (bits - _SQRT_HALF_BITS) >> 52
    fraction = (bits - (exponent << 52)).bits_as(F64)
    ratio = (fraction - 1) / (fraction + 1)
    series = polynomial(ratio * ratio, [2 / (n * math.log(2)) for n in range(1, 15, 2)])
    regular = fma(ratio, series, exponent.to(I32).to(F64))
    return select(size.equals(0), -math.inf, select(size < math.inf, regular, wide))


def _exp2(x: Reg) -> Reg:
    x = clamp(x, -200, 200)
    whole = rint(x)
    scale = ((whole.to(I32).to(I64) + 1023) << 52).bits_as(F64)
    return polynomial(x - whole, [math.log(2) ** n / math.factorial(n) for n in range(10)]) * scale
