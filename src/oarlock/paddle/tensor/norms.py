"""Norms and distances."""

import math
from collections.abc import Sequence

from oarlock.errors import ArgumentTypeError, OperandError
from oarlock.ir.types import is_complex, is_float
from oarlock.operators.arguments import require_one_of
from oarlock.paddle.core.conversion import converted
from oarlock.paddle.core.dispatch import apply
from oarlock.paddle.core.dtypes import DTypeLike, as_dtype
from oarlock.paddle.core.tensor import Tensor, method
from oarlock.paddle.tensor.conventions import Axes, into, listed, positive_axes, select

__all__ = ["cdist", "dist", "matrix_norm", "norm", "vector_norm"]


def vector_norm(
    x: Tensor,
    p: float = 2.0,
    axis: Axes = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
) -> Tensor:
    x = x if dtype is None else converted(x, as_dtype(dtype))
    x = apply("abs", x) if is_complex(x._dtype) else x  # Paddle's own kernel takes no complex numbers.
    if not is_float(x._dtype):
        raise ArgumentTypeError(f"norm: takes a floating-point tensor, not {x._dtype}")
    axes = sorted(positive_axes(axis, x.ndim), reverse=True)
    if len(axes) == x.ndim:
        return into(out, _p_norm(x, p, -1, keepdim, whole=True))
    for position, one in enumerate(axes):
        # A norm of norms is the norm of the whole, except that counts add up.
        x = _p_norm(x, 1 if position and p == 0 else p, one, keepdim, whole=False)
    return into(out, x)


def _p_norm(x: Tensor, p: float, axis: int, keepdim: bool, whole: bool) -> Tensor:
    return apply("p_norm", x, porder=float(p), axis=axis, epsilon=1e-12, keepdim=keepdim, asvector=whole)


def _singular_norm(x: Tensor, p: float | str, axes: list[int]) -> Tensor:
    """It keeps both axes."""
    values = apply("svdvals", x.transpose([axis for axis in range(x.ndim) if axis not in axes] + axes))
    return apply("unsqueeze", values.sum(-1) if p == "nuc" else values[..., 0 if p == 2 else -1], sorted(axes))


def matrix_norm(
    x: Tensor, p: float | str = "fro", axis: Sequence[int] = (-2, -1), keepdim: bool = False, name: str | None = None
) -> Tensor:
    axes = positive_axes(axis, x.ndim)
    if len(axes) != 2 or axes[0] == axes[1]:
        raise OperandError(f"matrix_norm: needs two different axes, not {axis} of rank {x.ndim}")
    if p == "fro":
        return vector_norm(x, 2, axes, keepdim)
    if p in ("nuc", 2, -2):
        result = _singular_norm(x, p, axes)
    elif isinstance(p, str) or abs(p) not in (1, math.inf):
        raise OperandError(f"matrix_norm: p must be 'fro', 'nuc', 2, -2, 1, -1, inf or -inf, not {p!r}")
    else:
        summed, compared = axes if abs(p) == 1 else axes[::-1]
        result = vector_norm(vector_norm(x, 1, summed, True), math.copysign(math.inf, p), compared, True)
    return result if keepdim else apply("squeeze", result, sorted(axes))


@method
def norm(
    x: Tensor,
    p: float | str | None = None,
    axis: Axes = None,
    keepdim: bool = False,
    out: Tensor | None = None,
    dtype: DTypeLike | None = None,
    name: str | None = None,
) -> Tensor:
    """Two axes ask for a matrix norm, and then no `p` means 2, not 'fro'."""
    x = x if dtype is None else converted(x, as_dtype(dtype))
    order = 2 if p is None else p
    if len(axes := listed(axis)) > 1 or order == "nuc":
        return into(out, matrix_norm(x, order, axes, keepdim))
    if isinstance(order, str) and order != "fro":
        raise OperandError(f"norm: p must be a number, 'fro' or 'nuc', not {p!r}")
    return vector_norm(x, 2 if isinstance(order, str) else order, axis, keepdim, out=out)


@method
def dist(x: Tensor, y: Tensor, p: float = 2, name: str | None = None) -> Tensor:
    return vector_norm(x - y, p)


@method
def cdist(
    x: Tensor,
    y: Tensor,
    p: float = 2.0,
    compute_mode: str = "use_mm_for_euclid_dist_if_necessary",
    name: str | None = None,
) -> Tensor:
    """A matrix product needs far less memory than all the differences, but loses digits between close points."""
    modes = ("use_mm_for_euclid_dist_if_necessary", "use_mm_for_euclid_dist", "donot_use_mm_for_euclid_dist")
    require_one_of(compute_mode, modes, "compute_mode")
    if min(x.ndim, y.ndim) < 2 or p < 0 or len({x.shape[-1], y.shape[-1]} - {-1}) > 1:
        raise OperandError(f"cdist: takes rows of one length and p >= 0, not {x.shape}, {y.shape} and {p}")
    many = max(x.shape[-2], y.shape[-2]) > 25
    if p != 2 or compute_mode == modes[2] or (compute_mode == modes[0] and not many):
        return vector_norm(x.unsqueeze(-2) - y.unsqueeze(-3), p, -1)
    squares = (x * x).sum(-1).unsqueeze(-1) + (y * y).sum(-1).unsqueeze(-2) - x.matmul(y, transpose_y=True) * 2
    return select(squares <= 0, 0, select(squares <= 0, 1, squares).sqrt())
