"""Calls elementwise operators of two operands."""

from typing import Any

import numpy as np

from oarlock.paddle.core.dispatch import RECORDER, dispatch
from oarlock.paddle.core.promotion import promoted
from oarlock.paddle.core.tensor import Tensor


def binary(name: str, x: Any, y: Any) -> Tensor:
    """Either operand may be a number or an array."""
    # The commonest calls need no promotion.
    if isinstance(x, Tensor) and (array := x._data) is not None:
        if isinstance(y, Tensor):
            if y._data is not None and y._data.dtype is array.dtype:
                return dispatch(name, (x, y), {})[0]
        elif type(y) in (float, int) and array.dtype.kind == "f" and RECORDER.get() is None:
            return dispatch(name, (x, Tensor._holding(np.array(y, array.dtype, ndmin=array.ndim))), {})[0]
    return dispatch(name, promoted(x, y), {})[0]
