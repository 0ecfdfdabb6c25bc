"""Functions that make matrices from diagonals and triangles."""

from typing import Any

from oarlock.errors import ArgumentTypeError, OperandError, UnsupportedError
from oarlock.paddle.core.dispatch import apply
from oarlock.paddle.core.dtypes import DTypeLike, as_dtype, float_or
from oarlock.paddle.core.exports import export_definitions
from oarlock.paddle.core.mutation import in_place, overwrite
from oarlock.paddle.core.tensor import Tensor, method
from oarlock.paddle.tensor.conventions import created, flattened, into, select


def eye(
    num_rows: int | Tensor,
    num_columns: int | Tensor | None = None,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    **options: Any,
) -> Tensor:
    columns = num_rows if num_columns is None else num_columns
    return created(apply("eye", num_rows, columns, dtype=float_or(dtype)), **options)


def _triangle(name: str, x: Tensor, diagonal: int) -> Tensor:
    if x.ndim < 2:
        raise OperandError(f"x shape in {name} must be at least 2-D, but is {x.shape}")
    if not hasattr(diagonal, "__index__"):
        raise ArgumentTypeError(f"diagonal in {name} must be a python Int, not {diagonal!r}")
    return apply(name, x, diagonal=int(diagonal))


@method
def tril(x: Tensor, diagonal: int = 0, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    return into(out, _triangle("tril", x, diagonal))


@method
def triu(x: Tensor, diagonal: int = 0, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    return into(out, _triangle("triu", x, diagonal))


def tril_indices(row: int, col: int | None, offset: int = 0, dtype: DTypeLike = "int64") -> Tensor:
    return apply("tril_indices", rows=row, cols=row if col is None else col, offset=offset, dtype=as_dtype(dtype))


def triu_indices(row: int, col: int | None = None, offset: int = 0, dtype: DTypeLike = "int64") -> Tensor:
    return apply("triu_indices", row=row, col=row if col is None else col, offset=offset, dtype=as_dtype(dtype))


@method
def diag(x: Tensor, offset: int = 0, padding_value: float = 0, name: str | None = None) -> Tensor:
    """A matrix for a vector, and a vector for a matrix."""
    return apply("diag", x, offset=offset, padding_value=float(padding_value))


@method
def diagflat(x: Tensor, offset: int = 0, name: str | None = None) -> Tensor:
    return diag(flattened(x), offset)


@method
def diag_embed(input: Tensor, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    return apply("diag_embed", input, offset=offset, dim1=dim1, dim2=dim2)


@method
def fill_diagonal_(x: Tensor, value: float, offset: int = 0, wrap: bool = False, name: str | None = None) -> Tensor:
    if x.ndim != 2 or (wrap and x.shape[0] > x.shape[1]):
        raise UnsupportedError(f"fill_diagonal_: takes a matrix that needs no wrapping, not the shape {x.shape}")
    line = tril(triu(apply("full_like", x, 1, dtype=as_dtype("bool")), offset), offset)
    return overwrite(x, select(line, value, x))


tril_, triu_ = in_place(tril), in_place(triu)

export_definitions(globals())
