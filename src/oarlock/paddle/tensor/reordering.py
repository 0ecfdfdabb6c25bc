"""Functions that reorder or repeat elements, or drop the repeats."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from oarlock.errors import OperandError, UnsupportedError
from oarlock.ir import Array
from oarlock.paddle.core.conversion import to_tensor
from oarlock.paddle.core.dispatch import RECORDER, apply, apply_all
from oarlock.paddle.core.dtypes import DTypeLike, as_dtype
from oarlock.paddle.core.tensor import Tensor, method
from oarlock.paddle.tensor.integer_arguments import Int, Ints, axis_of, constants, integer, integers
from oarlock.paddle.tensor.reshaping import flatten, swapaxes

__all__ = ["flip", "repeat_interleave", "roll", "rot90", "unique", "unique_consecutive"]


@method
def flip(x: Tensor, axis: int | Sequence[int], name: str | None = None) -> Tensor:
    return apply("flip", x, axis=constants(axis, "flip: 'axis'"))


@method
def rot90(x: Tensor, k: int = 1, axes: Sequence[int] = (0, 1), name: str | None = None) -> Tensor:
    """Turns from the first of the axes toward the second."""
    plane = [axis_of(x, axis, "rot90: an axis") for axis in axes]
    if not len(plane) == len(set(plane)) == 2:
        raise OperandError(f"rot90 needs two different axes, not {list(axes)}")
    turned = flip(x, ([], plane[1], plane, plane[0])[k % 4])
    return swapaxes(turned, plane[0], plane[1]) if k % 2 else turned


@method
def roll(x: Tensor, shifts: Ints, axis: int | Sequence[int] | None = None, name: str | None = None) -> Tensor:
    axes = [] if axis is None else constants(axis, "roll: 'axis'")
    return apply("roll", x, integers(shifts, "roll: 'shifts'"), axis=axes)


@method
def repeat_interleave(
    x: Tensor, repeats: Int, axis: int | None = None, name: str | None = None, *, output_size: int | None = None
) -> Tensor:
    if axis is None or x.ndim == 0:
        x = flatten(x)
    attrs = {"axis": axis or 0, "output_size": -1 if output_size is None else output_size}
    if isinstance(repeats, Tensor):
        return apply("repeat_interleave_with_tensor_index", x, repeats, **attrs)
    return apply("repeat_interleave", x, repeats=integer(repeats, "repeat_interleave: 'repeats'"), **attrs)


@method
def unique(
    x: Tensor,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    dtype: DTypeLike = "int64",
    sorted: bool = True,
    name: str | None = None,
) -> Any:
    """The result is always sorted, as it is in Paddle."""
    if _is_recorded_flat(x, axis):
        asked = {"return_index": return_index, "return_inverse": return_inverse, "return_counts": return_counts}
        return _recorded("unique", x, asked, dtype, is_sorted=True)
    x, axis = _searched_axis(x, axis, "unique")
    _, first, inverse, counts = np.unique(x._array, True, True, True, axis if x.ndim > 1 else None, equal_nan=False)
    extras = [(return_index, first), (return_inverse, inverse.ravel()), (return_counts, counts)]
    return _distinct(x, axis, first, extras, dtype)


@method
def unique_consecutive(
    x: Tensor,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    dtype: DTypeLike = "int64",
    name: str | None = None,
) -> Any:
    if _is_recorded_flat(x, axis):
        return _recorded(
            "unique_consecutive", x, {"return_inverse": return_inverse, "return_counts": return_counts}, dtype
        )
    x, axis = _searched_axis(x, axis, "unique_consecutive")
    rows = np.moveaxis(x._array, axis, 0)
    begins = np.ones(len(rows), bool)
    begins[1:] = (rows[1:] != rows[:-1]).any(tuple(range(1, x.ndim)))
    first = np.flatnonzero(begins)
    extras = [(return_inverse, np.cumsum(begins) - 1), (return_counts, np.diff(first, append=len(rows)))]
    return _distinct(x, axis, first, extras, dtype)


def _is_recorded_flat(x: Tensor, axis: int | None) -> bool:
    return RECORDER.get() is not None and (axis is None or x.ndim <= 1)


def _recorded(operator: str, x: Tensor, asked: dict[str, bool], dtype: DTypeLike, **attrs: bool) -> Any:
    values, *extras = apply_all(operator, x, **asked, **attrs, axis=[], dtype=as_dtype(dtype))
    kept = [extra for extra, is_asked in zip(extras, asked.values(), strict=True) if is_asked]
    return (values, *kept) if kept else values


def _searched_axis(x: Tensor, axis: int | None, function: str) -> tuple[Tensor, int]:
    if RECORDER.get() is not None:
        raise UnsupportedError(f"{function} along an axis runs only in eager mode")
    return (flatten(x), 0) if axis is None or x.ndim == 0 else (x, axis_of(x, axis, f"{function}: 'axis'"))


def _distinct(x: Tensor, axis: int, first: Array, extras: list[tuple[bool, Array]], dtype: DTypeLike) -> Any:
    values = apply("gather", x, to_tensor(first), axis)
    asked = [to_tensor(array, dtype) for wanted, array in extras if wanted]
    return (values, *asked) if asked else values
