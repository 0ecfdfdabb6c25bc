"""Tensors that come from nothing: constants, counting sequences and symbolic sizes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from oarlock.ir import Array, DType, Expr, Size, TensorType, Value
from oarlock.ir.types import INT64
from oarlock.primitives.primitive import Primitive

# 0, 1, ... up to `length`, which is left out.
iota = Primitive(
    "iota", lambda *, length: TensorType(INT64, (length,)), lambda *, length: np.arange(length, dtype=np.int64)
)

# An integer tensor whose elements are expressions over the inputs' sizes.
sizes = Primitive(
    "sizes",
    lambda *, values, shape, dtype: TensorType(dtype, shape),
    lambda *, values, shape, dtype: np.array(values, np.int64).astype(dtype).reshape(shape),
)


def constant(data: Any, dtype: DType) -> Value:
    with np.errstate(over="ignore"):
        return Value.constant(np.asarray(data).astype(dtype, copy=False))


def size_tensor(values: Size | Sequence[Size] | Array, dtype: DType = INT64) -> Value:
    array = np.array(values, dtype=object)
    if any(isinstance(size, Expr) for size in array.flat):
        return sizes(values=tuple(array.flat), shape=array.shape, dtype=dtype)
    return constant(array.astype(np.int64), dtype)


def known_elements(value: Value) -> Array | None:
    """A constant's data, or an object array for symbolic sizes. None if only a run can tell."""
    if node := value.made_by(sizes):
        return np.array(node.attrs["values"], dtype=object).reshape(node.attrs["shape"])
    return value.data
