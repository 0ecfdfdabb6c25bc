"""Float32 functions built from the code generator's own."""

import math

from oarlock.codegen import vector_math
from oarlock.codegen.registers import Reg, fma, lanewise, select

# From here on, every float32 is an integer.
_WHOLE = 2.0**23
_EXPM1_TERMS = 8


def rint(x: Reg) -> Reg:
    """The addition itself rounds, with ties to even."""
    magnitude = vector_math.absolute(x)
    return select(magnitude < _WHOLE, lanewise("copysign", (magnitude + _WHOLE) - _WHOLE, x), x)


def log1p(x: Reg) -> Reg:
    """The quotient makes up for what rounding `1 + x` has lost."""
    rounded = x + 1
    corrected = vector_math.log(rounded) * (x / (rounded - 1))
    return select(rounded.equals(1) | rounded.equals(math.inf), x, corrected)


def expm1(x: Reg) -> Reg:
    """Taylor's series near 0, where subtracting 1 would cancel."""
    series = x.like(0)
    for power in range(_EXPM1_TERMS, 0, -1):
        series = fma(series, x, 1 / math.factorial(power))
    return select(vector_math.absolute(x) < 0.5, series * x, vector_math.exp(x) - 1)
