"""Comparisons, and logic on truth values and bits."""

from collections.abc import Callable
from typing import Any

import numpy as np

from oarlock.ir.types import BOOL, FLOAT64, complex_dtype, is_float, is_inexact
from oarlock.ir.types import is_integer as is_integer_dtype
from oarlock.paddle.core.conversion import as_tensor, converted
from oarlock.paddle.core.dispatch import apply
from oarlock.paddle.core.elementwise import binary
from oarlock.paddle.core.exports import export_definitions
from oarlock.paddle.core.mutation import in_place
from oarlock.paddle.core.promotion import compared, promoted
from oarlock.paddle.core.tensor import Tensor, method
from oarlock.paddle.tensor.arithmetic import attach_operator
from oarlock.paddle.tensor.conventions import (
    Operand,
    also_named,
    flattened,
    in_place_forms,
    into,
    named,
    require_tensor,
)

_COMPARABLE = (Tensor, int, float, np.ndarray, np.generic)


def _attach_comparison(operator: str, dunder: str) -> None:
    named(dunder, lambda x, y: binary(operator, x, y) if isinstance(y, _COMPARABLE) else NotImplemented)


def _comparison(operator: str, dunder: str) -> Callable[..., Tensor]:
    def compare(x: Operand, y: Operand, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
        return into(out, binary(operator, x, y))

    _attach_comparison(operator, dunder)
    return named(operator, compare)


@method
def equal(x: Operand, y: Operand, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Unlike `==`, it gives a number the dtype of `x`."""
    if isinstance(x, Tensor) and isinstance(y, int | float) and not is_inexact(x._dtype):
        y = bool(y) if x._dtype == BOOL else int(y)
    return into(out, binary("equal", x, y))


_attach_comparison("equal", "__eq__")
not_equal = _comparison("not_equal", "__ne__")
less_than = less = also_named(_comparison("less_than", "__lt__"), "less")
less_equal = _comparison("less_equal", "__le__")
greater_than = greater = also_named(_comparison("greater_than", "__gt__"), "greater")
greater_equal = _comparison("greater_equal", "__ge__")


def _logical(operator: str) -> Callable[..., Tensor]:
    def combine(x: Tensor, y: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
        return into(out, apply(operator, as_tensor(x, BOOL), as_tensor(y, BOOL)))

    return named(operator, combine)


logical_and, logical_or, logical_xor = map(_logical, ("logical_and", "logical_or", "logical_xor"))


@method
def logical_not(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    return into(out, apply("logical_not", x))


def _bitwise(kind: str) -> Callable[..., Tensor]:
    def combine(x: Operand, y: Operand, out: Tensor | None = None, name: str | None = None) -> Tensor:
        return into(out, binary(f"bitwise_{kind}", x, y))

    attach_operator(kind, combine)
    return named(f"bitwise_{kind}", combine)


bitwise_and, bitwise_or, bitwise_xor = map(_bitwise, ("and", "or", "xor"))


@method
def bitwise_not(x: Tensor, out: Tensor | None = None, name: str | None = None) -> Tensor:
    return into(out, apply("bitwise_not", x))


bitwise_invert = also_named(bitwise_not, "bitwise_invert", "__invert__")


def _shift(side: str) -> Callable[..., Tensor]:
    def shift(
        x: Operand, y: Operand, is_arithmetic: bool = True, out: Tensor | None = None, name: str | None = None
    ) -> Tensor:
        return into(out, apply(f"bitwise_{side}_shift", *promoted(x, y), is_arithmetic=is_arithmetic))

    attach_operator(f"{side[0]}shift", shift)
    return named(f"bitwise_{side}_shift", shift)


bitwise_left_shift, bitwise_right_shift = _shift("left"), _shift("right")


@method
def isclose(
    x: Tensor, y: Tensor, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False, name: str | None = None
) -> Tensor:
    x, y = (converted(z, complex_dtype(FLOAT64) if is_complex(z) else FLOAT64) for z in promoted(x, y))
    gap = apply("abs", x - y)
    close = (x == y) | (apply("isfinite", gap) & (gap <= apply("abs", y) * rtol + atol))
    return close | (apply("isnan", x) & apply("isnan", y)) if equal_nan else close


@method
def allclose(
    x: Tensor, y: Tensor, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False, name: str | None = None
) -> Tensor:
    return apply("all", isclose(x, y, rtol, atol, equal_nan), axis=[], keepdim=False)


@method
def equal_all(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    return apply("equal_all", *promoted(x, y))


@method
def isin(
    x: Tensor, test_x: Tensor, assume_unique: bool = False, invert: bool = False, name: str | None = None
) -> Tensor:
    """`assume_unique` is only a promise, which this method has no use for."""
    x, choices = compared(x, flattened(test_x))
    ordered = apply("argsort", choices, axis=0, descending=False, stable=True)
    left, right = (apply("searchsorted", ordered, x, out_int32=False, right=side) for side in (False, True))
    found = (left < right) & (x == x)
    return ~found if invert else found


def is_tensor(x: Any) -> bool:
    return isinstance(x, Tensor)


@method
def is_floating_point(x: Tensor) -> bool:
    require_tensor(x, "is_floating_point")
    return is_float(x._dtype)


@method
def is_integer(x: Tensor) -> bool:
    require_tensor(x, "is_integer")
    return is_integer_dtype(x._dtype)


@method
def is_complex(x: Tensor) -> bool:
    require_tensor(x, "is_complex")
    return x._dtype.kind == "c"


@method
def is_empty(x: Tensor, name: str | None = None) -> Tensor:
    return apply("numel", x) == 0


logical_and_, logical_or_, logical_xor_ = in_place_forms(logical_and, logical_or, logical_xor)
bitwise_and_, bitwise_or_, bitwise_xor_ = in_place_forms(bitwise_and, bitwise_or, bitwise_xor)
bitwise_left_shift_, bitwise_right_shift_ = in_place_forms(bitwise_left_shift, bitwise_right_shift)
# These give their argument another dtype.
equal_, not_equal_, less_than_, less_equal_, greater_than_, greater_equal_ = (
    in_place(compare, reshapes=True)
    for compare in (equal, not_equal, less_than, less_equal, greater_than, greater_equal)
)
logical_not_, bitwise_not_ = in_place_forms(logical_not, bitwise_not)

export_definitions(globals())
