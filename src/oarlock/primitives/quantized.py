"""Primitives of 8-bit arithmetic. They know no scales and no zero points: scaling is an ordinary `multiply`."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from oarlock.errors import OperandError
from oarlock.ir import Array, DType, TensorType, Value
from oarlock.ir.types import BYTES, FLOAT32, FLOAT64, INT8, INT32, UINT8
from oarlock.primitives import elementwise as e
from oarlock.primitives.primitive import Primitive
from oarlock.primitives.products import matmul
from oarlock.primitives.windows import conv

# Adding 0.5 itself would carry the float just below 0.5 up to 1.
ALMOST_HALF = np.nextafter(np.float32(0.5), np.float32(0))
# Steps that were equal in a file differ by a few roundings of float32.
_SAME_STEP = 1e-6


def is_same_step(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=_SAME_STEP)


def byte_type(low: int, high: int) -> DType | None:
    """Unsigned if possible, since processors multiply unsigned bytes by signed ones."""
    return next((dtype for dtype in (UINT8, INT8) if np.iinfo(dtype).min <= low and high <= np.iinfo(dtype).max), None)


def _quantize_type(x: TensorType, *, low: int, high: int, ties: str, dtype: DType) -> TensorType:
    if x.dtype != FLOAT32 or dtype not in (*BYTES, FLOAT32):
        raise OperandError(f"quantize: it takes float32 to int8, uint8 or float32, not {x.dtype} to {dtype}")
    if ties not in ("even", "away"):
        raise OperandError(f"quantize: ties go 'even' or 'away', not {ties!r}")
    if low > high or (dtype != FLOAT32 and not np.iinfo(dtype).min <= low <= high <= np.iinfo(dtype).max):
        raise OperandError(f"quantize: [{low}, {high}] is not a range of {dtype}")
    return TensorType(dtype, x.shape)


def _quantize(x: Array, *, low: int, high: int, ties: str, dtype: DType) -> Any:
    clipped = np.minimum(np.fmax(x, np.float32(low)), np.float32(high))
    rounded = np.rint(clipped) if ties == "even" else np.trunc(clipped + np.copysign(ALMOST_HALF, clipped))
    return rounded.astype(dtype)


def _decomposed(x: Value, *, low: int, high: int, ties: str, dtype: DType) -> Value:
    clipped = e.minimum(e.where(e.less(low, x), x, low), high)
    if ties == "even":
        rounded = e.rint(clipped)
    else:
        magnitude = e.floor(e.add(e.absolute(clipped), float(ALMOST_HALF)))
        rounded = e.where(e.less(clipped, 0), e.negate(magnitude), magnitude)
    return rounded if dtype == FLOAT32 else e.cast(rounded, dtype=dtype)


# Rounds to an integer of [low, high]. `ties` go to the "even" neighbour or "away" from zero. NaN gives `low`.
quantize = e.Elementwise("quantize", _quantize_type, _quantize, _decomposed)


def on_integers(product: Primitive, name: str, inputs: Collection[DType], weights: Collection[DType]) -> Primitive:
    """`product` of integers of those types, with exact int32 sums."""

    def type_rule(x: TensorType, weight: TensorType, **attrs: Any) -> TensorType:
        if x.dtype not in inputs or weight.dtype not in weights:
            taken = " by ".join(" or ".join(map(str, dtypes)) for dtypes in (inputs, weights))
            raise OperandError(f"{name}: it takes {taken}, not {x} by {weight}")
        result = product.infer(TensorType(FLOAT32, x.shape), TensorType(FLOAT32, weight.shape), **attrs)
        return TensorType(INT32, result.shape)

    def kernel(x: Array, weight: Array, **attrs: Any) -> Array:
        # Such sums are exact in float64, where NumPy's products are fast.
        return product.compute(x.astype(FLOAT64), weight.astype(FLOAT64), **attrs).astype(INT32)

    return Primitive(name, type_rule, kernel)


integer_conv = on_integers(conv, "integer_conv", BYTES, [INT8])
integer_matmul = on_integers(matmul, "integer_matmul", BYTES, [INT8])
