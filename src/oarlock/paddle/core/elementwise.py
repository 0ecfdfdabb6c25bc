"""Calls elementwise operators of two operands."""

from typing import Any

from oarlock.paddle.core.dispatch import dispatch
from oarlock.paddle.core.promotion import promoted
from oarlock.paddle.core.tensor import Tensor


def binary(name: str, x: Any, y: Any) -> Tensor:
    """Either operand may be a number or an array."""
    if type(x) is type(y) is Tensor and x._data is not None and y._data is not None and x._data.dtype is y._data.dtype:
        return dispatch(name, (x, y), {})[0]
    return dispatch(name, promoted(x, y), {})[0]
