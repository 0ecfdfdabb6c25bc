"""Paddle's `linalg` module."""

from oarlock.errors import OperandError
from oarlock.ir.types import FLOAT64, complex_dtype, is_complex
from oarlock.paddle.core.conversion import converted
from oarlock.paddle.core.promotion import floating
from oarlock.paddle.core.refusals import needs_gpu
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.static.nn.control_flow import while_loop
from oarlock.paddle.tensor.conventions import select, sizes_of
from oarlock.paddle.tensor.decompositions import (
    cholesky,
    eig,
    eigh,
    eigvals,
    eigvalsh,
    householder_product,
    lu,
    lu_unpack,
    matrix_transpose,
    ormqr,
    pca_lowrank,
    qr,
    svd,
    svd_lowrank,
    svdvals,
)
from oarlock.paddle.tensor.linalg import cross, diagonal, matmul, matrix_power, multi_dot, vecdot
from oarlock.paddle.tensor.linear_systems import (
    cholesky_inverse,
    cholesky_solve,
    cond,
    det,
    inv,
    lstsq,
    lu_solve,
    matrix_rank,
    pinv,
    slogdet,
    solve,
    triangular_solve,
)
from oarlock.paddle.tensor.matrices import eye
from oarlock.paddle.tensor.norms import matrix_norm, norm, vector_norm
from oarlock.paddle.tensor.publishing import publish
from oarlock.paddle.tensor.stat import corrcoef, cov

__all__ = [
    "cholesky", "cholesky_inverse", "cholesky_solve", "cond", "corrcoef", "cov", "cross", "det", "diagonal", "eig",
    "eigh", "eigvals", "eigvalsh", "householder_product", "inv", "lstsq", "lu", "lu_solve", "lu_unpack", "matmul",
    "matrix_exp", "matrix_norm", "matrix_power", "matrix_rank", "matrix_transpose", "multi_dot", "norm", "ormqr",
    "pca_lowrank", "pinv", "qr", "slogdet", "solve", "svd", "svd_lowrank", "svdvals", "triangular_solve", "vecdot",
    "vector_norm",
]  # fmt: skip

fp8_fp8_half_gemm_fused = needs_gpu("fp8_fp8_half_gemm_fused")

# For a norm of at most 1, the rest of the exponential's series is below the precision of float64.
_TERMS = 18


def matrix_exp(x: Tensor, name: str | None = None) -> Tensor:
    """The series for `x / 2**n`, squared `n` times."""
    x = floating(x)
    if x.shape.numel() == 1 and -1 not in x.shape:
        return converted(x.exp(), x._dtype)
    if x.ndim < 2 or len({*x.shape[-2:]} - {-1}) > 1:
        raise OperandError(f"matrix_exp: takes square matrices, not the shape {x.shape}")
    if 0 in x.shape:
        return converted(x.clone(), x._dtype)
    wide = converted(x, complex_dtype(FLOAT64) if is_complex(x._dtype) else FLOAT64)
    size = matrix_norm(wide.detach(), 1, keepdim=True)
    halvings = select(size.isfinite() & (size > 1), size, 1).log2().ceil()
    small, series = wide / 2**halvings, wide * 0
    identity = eye(sizes_of(x)[-1], dtype=wide.dtype)
    for term in range(_TERMS, 0, -1):
        series = small @ (series + identity) / term
    _, result = while_loop(
        lambda left, power: left.max() > 0,
        lambda left, power: (left - 1, select(left > 0, power @ power, power)),
        [halvings, series + identity],
    )
    return converted(result, x._dtype)


publish(globals())
