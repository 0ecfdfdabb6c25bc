"""Operators that make tensors from numbers and shapes."""

from collections.abc import Sequence

import numpy as np

from oarlock import primitives as p
from oarlock.errors import OperandError
from oarlock.ir import DType, Value
from oarlock.ir.sizes import product
from oarlock.ir.types import INT32, INT64
from oarlock.operators.arguments import Ints, Scalar, as_scalar, as_sizes
from oarlock.operators.operator import operator


@operator()
def full(*, shape: Ints, value: Scalar, dtype: DType) -> Value:
    return p.full(as_sizes(shape, "shape"), as_scalar(value, dtype), dtype)


@operator()
def full_with_tensor(value: Scalar, shape: Ints, *, dtype: DType) -> Value:
    return full(shape=shape, value=value, dtype=dtype)


@operator()
def full_like(x: Value, value: Scalar, *, dtype: DType | None = None) -> Value:
    return full(shape=x.shape, value=value, dtype=dtype or x.dtype)


@operator()
def full_int_array(*, value: Sequence[int], dtype: DType) -> Value:
    return p.constant(value, dtype)


@operator()
def assign_value(output: Value | None = None, *, shape: Sequence[int], dtype: DType, values: Sequence[float]) -> Value:
    """`output` is the tensor that the in-place form overwrites."""
    if len(values) != product(shape):
        raise OperandError(f"{len(values)} values do not fill the shape {list(shape)}")
    return p.constant(np.reshape(values, shape), dtype)


@operator()
def shape(x: Value) -> Value:
    return p.size_tensor(x.shape, INT32)


@operator()
def shape64(x: Value) -> Value:
    return p.size_tensor(x.shape, INT64)


@operator()
def numel(x: Value) -> Value:
    return p.size_tensor(x.type.count)
