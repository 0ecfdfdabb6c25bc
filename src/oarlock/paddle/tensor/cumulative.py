"""Running totals, and differences between neighbours."""

from oarlock.errors import OperandError
from oarlock.ir.types import BOOL, INT64, is_inexact
from oarlock.operators.arguments import as_axis
from oarlock.paddle.core.conversion import converted
from oarlock.paddle.core.dispatch import apply, apply_all
from oarlock.paddle.core.dtypes import DTypeLike, as_dtype
from oarlock.paddle.core.exports import export_definitions
from oarlock.paddle.core.mutation import in_place
from oarlock.paddle.core.promotion import floating
from oarlock.paddle.core.tensor import Tensor, method
from oarlock.paddle.tensor.conventions import OPEN_END, flattened, into, narrowed, require_tensor


def _along(x: Tensor, axis: int | None, dtype: DTypeLike | None = None) -> tuple[Tensor, int]:
    """No axis means along the flattened tensor."""
    x = x if dtype is None else converted(x, as_dtype(dtype))
    return (flattened(x), 0) if axis is None else (x, as_axis(int(axis), x.ndim))


@method
def cumsum(
    x: Tensor,
    axis: int | Tensor | None = None,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    require_tensor(x, "cumsum")
    dtype = INT64 if dtype is None and not is_inexact(x._dtype) else dtype
    along = (converted(x, as_dtype(dtype or x._dtype)), axis) if isinstance(axis, Tensor) else _along(x, axis, dtype)
    return into(out, apply("cumsum", *along, flatten=False, exclusive=False, reverse=False))


@method
def cumprod(
    x: Tensor,
    dim: int | None = None,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    x, dim = _along(x, dim, dtype)
    return into(out, apply("cumprod", x, dim=dim, exclusive=False, reverse=False))


@method
def cummax(
    x: Tensor, axis: int | None = None, dtype: DTypeLike = "int64", name: str | None = None
) -> tuple[Tensor, ...]:
    x, axis = _along(x, axis)
    return tuple(apply_all("cummax", x, axis=axis, dtype=as_dtype(dtype)))


@method
def cummin(
    x: Tensor, axis: int | None = None, dtype: DTypeLike = "int64", name: str | None = None
) -> tuple[Tensor, ...]:
    x, axis = _along(x, axis)
    return tuple(apply_all("cummin", x, axis=axis, dtype=as_dtype(dtype)))


@method
def logcumsumexp(x: Tensor, axis: int | None = None, dtype: DTypeLike | None = None, name: str | None = None) -> Tensor:
    x, axis = _along(floating(x), axis, dtype)
    return apply("logcumsumexp", x, axis=axis)


def _neighbours(x: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    if x.ndim == 0:
        raise OperandError("a tensor of rank 0 has no neighbouring elements")
    return narrowed(x, axis, 0, -1), narrowed(x, axis, 1, OPEN_END)


@method
def diff(
    x: Tensor,
    n: int = 1,
    axis: int = -1,
    prepend: Tensor | None = None,
    append: Tensor | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    if n < 1:
        raise OperandError(f"diff: n must be 1 or more, not {n}")
    if prepend is not None or append is not None:
        x = apply("concat", [piece for piece in (prepend, x, append) if piece is not None], axis)
    for _ in range(n):
        earlier, later = _neighbours(x, axis)
        x = later != earlier if x._dtype == BOOL else later - earlier
    return into(out, x)


def _trapezoids(y: Tensor, x: Tensor | None, dx: float | None, axis: int) -> Tensor:
    if x is not None and dx is not None:
        raise OperandError("trapezoid: takes the points x or the spacing dx, not both")
    left, right = _neighbours(y, axis)
    if x is None:
        return (left + right) * (1.0 if dx is None else dx) / 2
    if x.ndim == 1:
        x = apply("reshape", x, [-1] + [1] * (y.ndim - 1 - as_axis(axis, y.ndim)))
    return (left + right) * diff(x, axis=as_axis(axis, y.ndim) - y.ndim) / 2


@method
def trapezoid(
    y: Tensor, x: Tensor | None = None, dx: float | None = None, axis: int = -1, name: str | None = None
) -> Tensor:
    return apply("sum", _trapezoids(y, x, dx, axis), [axis], dtype=None, keepdim=False)


@method
def cumulative_trapezoid(
    y: Tensor, x: Tensor | None = None, dx: float | None = None, axis: int = -1, name: str | None = None
) -> Tensor:
    return cumsum(_trapezoids(y, x, dx, axis), axis)


cumsum_, cumprod_ = in_place(cumsum), in_place(cumprod)

export_definitions(globals())
