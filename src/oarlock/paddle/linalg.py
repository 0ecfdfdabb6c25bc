"""Paddle's `linalg` module, without the matrix decompositions."""

from oarlock.paddle.tensor.linalg import cross, diagonal, matmul, matrix_power, multi_dot, vecdot
from oarlock.paddle.tensor.norms import matrix_norm, norm, vector_norm
from oarlock.paddle.tensor.stat import corrcoef, cov

__all__ = [
    "corrcoef", "cov", "cross", "diagonal", "matmul", "matrix_norm", "matrix_power", "multi_dot", "norm", "vecdot",
    "vector_norm",
]  # fmt: skip
