"""How the kits compare results and gradients."""

from collections.abc import Callable

import numpy as np

from oarlock.ir import Array, DType
from oarlock.ir.types import FLOAT64, is_float


def assert_same(what: str, aspect: str, actual: object, expected: object) -> None:
    if actual != expected:
        raise AssertionError(f"{what} has {aspect} {actual}, but {expected} is expected")


def assert_close(what: str, actual: Array, expected: Array, atol: float, rtol: float, equal_nan: bool) -> None:
    """Shapes must be equal, since a broadcast would hide a wrong one. Integers are compared exactly."""
    assert_same(what, "shape", list(actual.shape), list(expected.shape))
    if is_float(actual.dtype) or is_float(expected.dtype):
        close = np.isclose(actual.astype(FLOAT64), expected.astype(FLOAT64), rtol, atol, equal_nan)
    else:
        close = actual == expected
    if not np.all(close):
        first = tuple(np.argwhere(~close)[0].tolist())
        raise AssertionError(
            f"{what} differs in {np.count_nonzero(~close)} of {actual.size} elements: at {list(first)} it is "
            f"{actual[first]}, but {expected[first]} is expected (atol {atol}, rtol {rtol})"
        )


def central_differences(loss: Callable[[], float], array: Array, step: float) -> Array:
    """`loss` reads `array`, whose elements are moved one at a time and put back."""
    gradient = np.zeros(array.shape)
    for index in np.ndindex(array.shape):
        middle = array[index]
        array[index] = middle + step
        high, above = float(array[index]), loss()
        array[index] = middle - step
        low, below = float(array[index]), loss()
        array[index] = middle
        # The step as the dtype rounded it.
        gradient[index] = (above - below) / (high - low or 2 * step)
    return gradient


def assert_gradient_close(what: str, analytic: Array, numeric: Array, dtype: DType, limit: float) -> None:
    """The error is relative, except that it is measured against more where the gradient is tiny."""
    assert_same(what, "shape", list(analytic.shape), list(numeric.shape))
    analytic, numeric = analytic.astype(FLOAT64), numeric.astype(FLOAT64)
    size = np.abs(numeric)
    if dtype == FLOAT64:
        scale = np.select([size < 1e-10, size <= 1e-8, size <= 1e-6], [1e-3, size * 1e4, size * 100], size)
    else:
        scale = np.where(size < 1e-3, 1, size)
    errors = np.abs(numeric - analytic) / scale
    if not np.all(errors <= limit):
        worst = tuple(map(int, np.unravel_index(np.argmax(errors), errors.shape)))
        raise AssertionError(
            f"{what} has a relative error of {errors[worst]:.3g}, above {limit}: at {list(worst)} it is "
            f"{analytic[worst]}, but {numeric[worst]} is expected"
        )
