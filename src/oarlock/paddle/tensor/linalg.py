"""Products of vectors and matrices."""

import functools
from collections.abc import Sequence

from oarlock.errors import OperandError
from oarlock.ir.types import is_complex
from oarlock.paddle.core.conversion import as_tensor
from oarlock.paddle.core.dispatch import apply
from oarlock.paddle.core.mutation import in_place
from oarlock.paddle.core.promotion import promoted
from oarlock.paddle.core.tensor import Tensor, method
from oarlock.paddle.tensor.arithmetic import attach_operator
from oarlock.paddle.tensor.contraction import einsum, tensordot
from oarlock.paddle.tensor.conventions import flattened, into, sizes_of
from oarlock.paddle.tensor.decompositions import *  # noqa: F403
from oarlock.paddle.tensor.linear_systems import *  # noqa: F403
from oarlock.paddle.tensor.norms import cdist, dist, norm

__all__ = [
    "addmm", "addmm_", "baddbmm", "bmm", "cdist", "cross", "diagonal", "dist", "dot", "einsum", "inner", "kron",
    "matmul", "matrix_power", "mm", "multi_dot", "mv", "norm", "outer", "t", "tensordot", "trace", "vecdot",
]  # fmt: skip

# Paddle's way to say "the first axis of size 3".
_ANY_AXIS = 9


@method
def matmul(
    x: Tensor,
    y: Tensor,
    transpose_x: bool = False,
    transpose_y: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    if isinstance(x, Tensor) and isinstance(y, Tensor) and is_complex(x._dtype) != is_complex(y._dtype):
        x, y = promoted(x, y)
    result = apply("matmul", x, y, transpose_x=transpose_x, transpose_y=transpose_y)
    return result if out is None else into(out, result)


attach_operator("matmul", lambda x, y: matmul(as_tensor(x), as_tensor(y)))


def _require_ranks(function: str, x: Tensor, y: Tensor, *choices: tuple[int, int]) -> None:
    if (x.ndim, y.ndim) not in choices:
        wanted = " or ".join(f"{a} and {b}" for a, b in choices)
        raise OperandError(f"{function}: takes ranks {wanted}, not the shapes {x.shape} and {y.shape}")


def _require_same(function: str, a: Sequence[int], b: Sequence[int]) -> None:
    if len(a) != len(b) or any(len({*pair} - {-1}) > 1 for pair in zip(a, b, strict=True)):
        raise OperandError(f"{function}: the sizes {list(a)} and {list(b)} must be equal")


def _sum_along(x: Tensor, axis: int) -> Tensor:
    return apply("sum", x, [axis], dtype=x._dtype, keepdim=False)


@method
def mm(input: Tensor, mat2: Tensor, name: str | None = None) -> Tensor:
    return matmul(input, mat2)


@method
def bmm(x: Tensor, y: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    _require_ranks("bmm", x, y, (3, 3))
    _require_same("bmm", x.shape[:1], y.shape[:1])
    return matmul(x, y, out=out)


@method
def mv(x: Tensor, vec: Tensor, name: str | None = None) -> Tensor:
    _require_ranks("mv", x, vec, (2, 1))
    return matmul(x, vec)


@method
def dot(x: Tensor, y: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    """Of two matrices, it is that of each pair of rows."""
    _require_ranks("dot", x, y, (1, 1), (2, 2))
    _require_same("dot", x.shape, y.shape)
    return into(out, _sum_along(x * y, -1))


def vecdot(x: Tensor, y: Tensor, axis: int = -1, name: str | None = None) -> Tensor:
    return apply("sum", (apply("conj", x) if is_complex(x._dtype) else x) * y, [axis], dtype=None, keepdim=False)


@method
def inner(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    if x.ndim == 0 or y.ndim == 0:
        return x * y
    _require_same("inner", x.shape[-1:], y.shape[-1:])
    return tensordot(x, y, [[-1], [-1]])


@method
def outer(x: Tensor, y: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    return into(out, apply("unsqueeze", flattened(x), [1]) * flattened(y))


def _weighted(term: Tensor, factor: float) -> Tensor:
    """As in BLAS, a term whose factor is 0 is not read."""
    return term * factor if factor else apply("full_like", term, 0, dtype=term._dtype)


@method
def addmm(
    input: Tensor, x: Tensor, y: Tensor, beta: float = 1.0, alpha: float = 1.0, name: str | None = None
) -> Tensor:
    _require_ranks("addmm", x, y, (2, 2))
    return _weighted(input, beta) + _weighted(matmul(x, y), alpha)


@method
def baddbmm(
    input: Tensor, x: Tensor, y: Tensor, beta: float = 1.0, alpha: float = 1.0, name: str | None = None
) -> Tensor:
    return _weighted(input, beta) + _weighted(bmm(x, y), alpha)


@method
def multi_dot(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    """From left to right."""
    if len(x) < 2:
        raise OperandError(f"multi_dot: takes two tensors or more, not {len(x)}")
    return functools.reduce(matmul, x)


@method
def matrix_power(x: Tensor, n: int, name: str | None = None) -> Tensor:
    return apply("matrix_power", x, n=int(n))


@method
def cross(x: Tensor, y: Tensor, axis: int | None = _ANY_AXIS, name: str | None = None) -> Tensor:
    _require_same("cross", x.shape, y.shape)
    if x.ndim == 0:
        raise OperandError("cross: needs an axis of size 3, but the tensors have rank 0")
    return apply("cross", *promoted(x, y), axis=_ANY_AXIS if axis is None else axis)


@method
def kron(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    rank = max(x.ndim, y.ndim)
    x_sizes, y_sizes = ([1] * (rank - one.ndim) + sizes_of(one) for one in (x, y))
    coarse = apply("reshape", x, [size for own in x_sizes for size in (own, 1)])
    fine = apply("reshape", y, [size for own in y_sizes for size in (1, own)])
    return apply("reshape", coarse * fine, [a * b for a, b in zip(x_sizes, y_sizes, strict=True)])


@method
def t(input: Tensor, name: str | None = None) -> Tensor:
    if input.ndim > 2:
        raise OperandError(f"t: takes rank 2 at most, not the shape {input.shape}; use transpose")
    return input if input.ndim < 2 else apply("transpose", input, perm=[1, 0])


@method
def diagonal(x: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1, name: str | None = None) -> Tensor:
    """A copy."""
    return apply("diagonal", x, offset=offset, axis1=axis1, axis2=axis2)


@method
def trace(x: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1, name: str | None = None) -> Tensor:
    return _sum_along(diagonal(x, offset, axis1, axis2), -1)


addmm_ = in_place(addmm)
