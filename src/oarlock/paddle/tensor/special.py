"""The inverse error function, Bessel's functions, and the parts and neighbours of floats."""

from collections.abc import Callable

from oarlock.errors import ArgumentTypeError
from oarlock.ir.types import FLOAT64, is_float
from oarlock.paddle.core.conversion import converted
from oarlock.paddle.core.dispatch import apply
from oarlock.paddle.core.exports import export_definitions
from oarlock.paddle.core.mutation import in_place
from oarlock.paddle.core.promotion import floating, promoted
from oarlock.paddle.core.tensor import Tensor, method
from oarlock.paddle.tensor.conventions import named, select


def _special(operator: str) -> Callable[..., Tensor]:
    def function(x: Tensor, name: str | None = None) -> Tensor:
        return apply(operator, floating(x))

    return named(operator, function)


erfinv, i0, i0e, i1, i1e = map(_special, ("erfinv", "i0", "i0e", "i1", "i1e"))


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
def nextafter(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    return apply("nextafter", *promoted(x, y))


erfinv_, i0_ = map(in_place, (erfinv, i0))

export_definitions(globals())
