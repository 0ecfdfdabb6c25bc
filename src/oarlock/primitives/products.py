"""The matrix product."""

import numpy as np

from oarlock.errors import OperandError
from oarlock.ir import Array, TensorType, require_equal
from oarlock.primitives.broadcasting import aligned_shape
from oarlock.primitives.primitive import Primitive, common_dtype


def _matmul_type(a: TensorType, b: TensorType) -> TensorType:
    if a.rank != b.rank or a.rank < 2:
        raise OperandError(f"matmul: {a} and {b} must have one rank, of 2 or more")
    require_equal(a.shape[-1], b.shape[-2], "matmul: the inner sizes must be equal")
    batch = aligned_shape(a.shape[:-2], b.shape[:-2])
    return TensorType(common_dtype("matmul", a, b), (*batch, a.shape[-2], b.shape[-1]))


def _matmul(a: Array, b: Array) -> Array:
    return np.asarray(np.matmul(a, b), a.dtype)


# [..., M, K] by [..., K, N]. Batch axes of size 1 stretch.
matmul = Primitive("matmul", _matmul_type, _matmul)
