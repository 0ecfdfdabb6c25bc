"""Functions that make tensors, and that fill them anew."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from oarlock.errors import ArgumentTypeError, OperandError, StateError
from oarlock.ir.types import BOOL, FLOAT64, INT32, INT64, array_of, is_float
from oarlock.paddle.autograd import no_grad
from oarlock.paddle.core.conversion import as_tensor, converted, to_tensor
from oarlock.paddle.core.dispatch import apply, apply_all
from oarlock.paddle.core.dtypes import DTypeLike, as_dtype, float_or
from oarlock.paddle.core.mutation import overwrite, rebind, writable_array
from oarlock.paddle.core.tensor import Tensor, method
from oarlock.paddle.tensor.conventions import Operand, ShapeLike, created, into, listed, named, takes_sizes
from oarlock.paddle.tensor.dtype_limits import finfo, iinfo
from oarlock.paddle.tensor.matrices import (
    diag,
    diag_embed,
    diagflat,
    eye,
    tril,
    tril_,
    tril_indices,
    triu,
    triu_,
    triu_indices,
)

__all__ = [
    "arange", "assign", "clone", "copy_", "diag", "diag_embed", "diagflat", "empty", "empty_like", "eye", "fill_",
    "fill_constant", "finfo", "full", "full_like", "iinfo", "linspace", "logspace", "meshgrid", "ones", "ones_like",
    "set_value", "tril", "tril_", "tril_indices", "triu", "triu_", "triu_indices", "zero_", "zeros", "zeros_like",
]  # fmt: skip


def full(
    shape: ShapeLike, fill_value: Operand | str, dtype: DTypeLike | None = None, name: str | None = None, **options: Any
) -> Tensor:
    if dtype is None and isinstance(fill_value, bool):
        dtype = BOOL
    if isinstance(fill_value, complex | np.complexfloating):
        fill_value = as_tensor(fill_value, as_dtype(dtype := dtype or "complex128"))
    shape, dtype = listed(shape), float_or(dtype)
    value = float(fill_value) if isinstance(fill_value, str) else fill_value
    if isinstance(value, Tensor) or isinstance(shape, Tensor) or any(isinstance(size, Tensor) for size in shape):
        result = apply("full_with_tensor", as_tensor(value, dtype), shape, dtype=dtype)
    else:
        result = apply("full", shape=shape, value=value, dtype=dtype)
    return created(result, **options) if options else result


def fill_constant(
    shape: ShapeLike,
    dtype: DTypeLike,
    value: Operand | str,
    force_cpu: bool = False,
    out: Tensor | None = None,
    place: Any = None,
    name: str | None = None,
) -> Tensor:
    return full(shape, value, dtype, out=out, device=place)


@takes_sizes
def zeros(shape: ShapeLike, dtype: DTypeLike | None = None, name: str | None = None, **options: Any) -> Tensor:
    return full(shape, 0.0, dtype, **options)


@takes_sizes
def ones(shape: ShapeLike, dtype: DTypeLike | None = None, name: str | None = None, **options: Any) -> Tensor:
    return full(shape, 1.0, dtype, **options)


@takes_sizes
def empty(shape: ShapeLike, dtype: DTypeLike | None = None, name: str | None = None, **options: Any) -> Tensor:
    """It holds zeros."""
    return full(shape, 0.0, dtype, **options)


def full_like(
    x: Tensor, fill_value: Operand | str, dtype: DTypeLike | None = None, name: str | None = None, **options: Any
) -> Tensor:
    value = float(fill_value) if isinstance(fill_value, str) else fill_value
    result = apply("full_like", x, value, dtype=x._dtype if dtype is None else as_dtype(dtype))
    return created(result, **options) if options else result


def zeros_like(x: Tensor, dtype: DTypeLike | None = None, name: str | None = None, **options: Any) -> Tensor:
    return full_like(x, 0, dtype, **options)


def ones_like(x: Tensor, dtype: DTypeLike | None = None, name: str | None = None, **options: Any) -> Tensor:
    return full_like(x, 1, dtype, **options)


def empty_like(x: Tensor, dtype: DTypeLike | None = None, name: str | None = None, **options: Any) -> Tensor:
    """As in Paddle, an array serves too."""
    return full_like(as_tensor(x) if isinstance(x, np.ndarray) else x, 0, dtype, **options)


def arange(
    start: Operand = 0,
    end: Operand | None = None,
    step: Operand = 1,
    dtype: DTypeLike | None = None,
    *,
    name: str | None = None,
    **options: Any,
) -> Tensor:
    bounds = (0, start, step) if end is None else (start, end, step)
    if dtype is None:
        real = any(is_float(x._dtype) if isinstance(x, Tensor) else isinstance(x, float | np.floating) for x in bounds)
        dtype = float_or(None) if real else INT64
    return created(apply("arange", *bounds, dtype=as_dtype(dtype)), **options)


def linspace(
    start: Operand,
    stop: Operand,
    num: int | Tensor,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    **options: Any,
) -> Tensor:
    ends = (x if isinstance(x, Tensor) else full([1], x, FLOAT64) for x in (start, stop))
    count = num if isinstance(num, Tensor) else full([1], num, INT32)
    return created(apply("linspace", *ends, count, dtype=float_or(dtype)), **options)


def logspace(
    start: Operand,
    stop: Operand,
    num: int | Tensor,
    base: Operand = 10.0,
    dtype: DTypeLike | None = None,
    name: str | None = None,
) -> Tensor:
    return converted(as_tensor(base, FLOAT64) ** linspace(start, stop, num, FLOAT64), float_or(dtype))


def meshgrid(*args: Any, name: str | None = None, indexing: str | None = None) -> list[Tensor]:
    vectors = list(args[0] if len(args) == 1 and isinstance(args[0], Sequence) else args)
    if indexing not in (None, "ij", "xy"):
        raise OperandError(f"meshgrid: indexing must be 'ij' or 'xy', not {indexing!r}")
    if indexing != "xy":
        return apply_all("meshgrid", vectors)
    grids = apply_all("meshgrid", vectors[1::-1] + vectors[2:])
    return grids[1::-1] + grids[2:]


def assign(x: Any, output: Tensor | None = None) -> Tensor:
    if not isinstance(x, Tensor):
        holds_tensor = isinstance(x, Sequence) and any(isinstance(item, Tensor) for item in x)
        x = to_tensor(x if holds_tensor else array_of([x] if isinstance(x, int | float) else x))
    return into(output, apply("assign", x))


@method
def clone(x: Tensor, name: str | None = None) -> Tensor:
    return apply("assign", x)


def _write_data(x: Tensor, new: Tensor) -> Tensor:
    """A write that no gradient follows, and that a leaf therefore allows."""
    if x._data is None or new._data is None:
        return overwrite(x, new)
    np.copyto(writable_array(x), new._data)
    return x


@method
def set_value(self: Tensor, value: Any) -> None:
    if not isinstance(value, Tensor | np.ndarray):
        raise ArgumentTypeError(f"set_value: takes a tensor or an array, not {type(value).__name__}")
    new = as_tensor(value)
    if new._type != self._type:
        raise OperandError(f"set_value: {self.name!r} is {self._type}, but the value is {new._type}")
    _write_data(self, new)


@method
def copy_(x: Tensor, other: Tensor, blocking: bool = True, *, non_blocking: bool = False) -> Tensor:
    """`x` takes the shape of `other` too. On the CPU the copy is complete on return, whatever the flags ask."""
    if other._dtype != x._dtype:
        raise StateError(f"copy_: a tensor of {other._dtype} cannot be copied into one of {x._dtype}")
    if other.shape == x.shape:
        return _write_data(x, other)
    with no_grad():
        return rebind(x, clone(other))


@method
def fill_(x: Tensor, value: Operand) -> Tensor:
    return overwrite(x, full_like(x, value))


@method
def zero_(x: Tensor) -> Tensor:
    return fill_(x, 0)


def _attach_maker(maker: Callable[..., Tensor]) -> None:
    """The method `new_...` makes a tensor of the same dtype."""

    def new(x: Tensor, *arguments: Any, dtype: DTypeLike | None = None, **options: Any) -> Tensor:
        return maker(*arguments, dtype=dtype or x.dtype, **options)

    named(f"new_{maker.__name__}", new)


_MAKERS: list[Callable[..., Tensor]] = [full, zeros, ones, empty]
for _maker in _MAKERS:
    _attach_maker(_maker)
