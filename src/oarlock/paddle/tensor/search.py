"""Sorting, and finding positions."""

from typing import Any, NamedTuple

from oarlock.errors import OperandError, OperandTypeError
from oarlock.ir.types import INT32, INT64
from oarlock.paddle.core.conversion import as_tensor
from oarlock.paddle.core.dispatch import apply, apply_all
from oarlock.paddle.core.dtypes import DTypeLike, as_dtype
from oarlock.paddle.core.exports import export_definitions
from oarlock.paddle.core.mutation import overwrite
from oarlock.paddle.core.promotion import compared
from oarlock.paddle.core.tensor import Tensor, method
from oarlock.paddle.tensor.conventions import Operand, into, narrowed, select


class _Found(NamedTuple):
    values: Tensor
    indices: Tensor


def _position(operator: str, x: Tensor, axis: int | Tensor | None, keepdim: bool, dtype: DTypeLike) -> Tensor:
    if (index_dtype := as_dtype(dtype)) not in (INT32, INT64):
        raise OperandTypeError(f"{operator}: positions are int32 or int64, not {index_dtype}")
    return apply(operator, x, 0 if axis is None else axis, keepdims=keepdim, flatten=axis is None, dtype=index_dtype)


@method
def argmax(
    x: Tensor, axis: int | None = None, keepdim: bool = False, dtype: DTypeLike = INT64, name: str | None = None
) -> Tensor:
    return _position("argmax", x, axis, keepdim, dtype)


@method
def argmin(
    x: Tensor, axis: int | None = None, keepdim: bool = False, dtype: DTypeLike = INT64, name: str | None = None
) -> Tensor:
    return _position("argmin", x, axis, keepdim, dtype)


@method
def argsort(
    x: Tensor, axis: int = -1, descending: bool = False, stable: bool = False, name: str | None = None
) -> Tensor:
    return apply_all("argsort", x, axis=axis, descending=descending, stable=stable)[1]


@method
def sort(x: Tensor, axis: int = -1, descending: bool = False, stable: bool = False, name: str | None = None) -> Tensor:
    return apply("argsort", x, axis=axis, descending=descending, stable=stable)


@method
def msort(input: Tensor, *, out: Tensor | None = None) -> Tensor:
    return into(out, sort(input, 0))


@method
def topk(
    x: Tensor,
    k: int | Tensor,
    axis: int | None = None,
    largest: bool = True,
    sorted: bool = True,
    name: str | None = None,
    *,
    out: tuple[Tensor, Tensor] | None = None,
) -> _Found:
    found = apply_all("topk", x, k, axis=-1 if axis is None else axis, largest=largest, sorted=sorted)
    return _Found(*(found if out is None else map(into, out, found)))


def _without(axis: int, keepdim: bool, *found: Tensor) -> _Found:
    return _Found(*(apply("assign", x if keepdim or not x.ndim else apply("squeeze", x, [axis])) for x in found))


@method
def kthvalue(x: Tensor, k: int, axis: int | None = None, keepdim: bool = False, name: str | None = None) -> _Found:
    if k < 1:
        raise OperandError(f"kthvalue: k counts from 1, but is {k}")
    axis = -1 if axis is None else axis
    smallest = topk(x, k, axis, largest=False)
    return _without(axis, keepdim, *(narrowed(part, axis, k - 1, k) if x.ndim else part for part in smallest))


@method
def mode(x: Tensor, axis: int = -1, keepdim: bool = False, name: str | None = None) -> _Found:
    """The smallest of the commonest values, and the last place where it stands."""
    return _Found(*apply_all("mode", x, axis=int(axis), keepdim=keepdim))


@method
def nonzero(x: Tensor, as_tuple: bool = False, *, out: Tensor | None = None) -> Any:
    places = into(out, apply("nonzero", x))
    if not as_tuple:
        return places
    return tuple(apply("squeeze", narrowed(places, 1, axis, axis + 1), [1]) for axis in range(x.ndim))


@method
def argwhere(input: Tensor) -> Tensor:
    return apply("nonzero", input)


@method
def where(
    condition: Tensor,
    x: Operand | None = None,
    y: Operand | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Any:
    if x is None and y is None:
        return nonzero(condition, as_tuple=True)
    if x is None or y is None:
        raise OperandError("where: takes both x and y, or neither")
    return into(out, select(as_tensor(condition), x, y))


@method
def where_(condition: Tensor, x: Tensor, y: Operand, name: str | None = None) -> Tensor:
    """It leaves the result in `x`."""
    return overwrite(x, select(condition, x, y))


def searchsorted(
    sorted_sequence: Tensor,
    values: Tensor,
    out_int32: bool = False,
    right: bool = False,
    name: str | None = None,
    *,
    side: str | None = None,
    out: Tensor | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    if side not in (None, "right") and (side != "left" or right):
        raise OperandError(f"searchsorted: side must be 'left' or 'right' and agree with right, but is {side!r}")
    sequence = sorted_sequence if sorter is None else sorted_sequence.take_along_axis(sorter, -1)
    right = right or side == "right"
    return into(out, apply("searchsorted", *compared(sequence, values), out_int32=out_int32, right=right))


@method
def bucketize(
    x: Tensor,
    sorted_sequence: Tensor,
    out_int32: bool = False,
    right: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    if sorted_sequence.ndim != 1:
        raise OperandError(f"bucketize: the boundaries must have rank 1, not {sorted_sequence.ndim}")
    return searchsorted(sorted_sequence, x, out_int32, right, out=out)


export_definitions(globals())
