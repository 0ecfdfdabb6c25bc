"""Second names of functions, mostly PyTorch's."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from oarlock.errors import ArgumentTypeError
from oarlock.paddle.core.conversion import to_tensor
from oarlock.paddle.core.dtypes import DTypeLike
from oarlock.paddle.core.mutation import in_place
from oarlock.paddle.core.places import Place
from oarlock.paddle.core.tensor import Tensor, method
from oarlock.paddle.tensor import casting, indexing, linalg, logic, manipulation
from oarlock.paddle.tensor.conventions import also_named

eq, ne = also_named(logic.equal, "eq"), also_named(logic.not_equal, "ne")
lt, le = also_named(logic.less_than, "lt"), also_named(logic.less_equal, "le")
gt, ge = also_named(logic.greater_than, "gt"), also_named(logic.greater_equal, "ge")
less_ = also_named(logic.less_than_, "less_")
swapdims = also_named(manipulation.swapaxes, "swapdims")
bitwise_invert_ = also_named(logic.bitwise_not_, "bitwise_invert_")
concatenate, ger = manipulation.concat, linalg.outer
scatter_add_, baddbmm_, t_ = (
    in_place(indexing.scatter_add),
    in_place(linalg.baddbmm),
    in_place(Tensor.__dict__["t"], True),
)


def as_tensor(
    data: Any, dtype: DTypeLike | None = None, device: Place | str | None = None, requires_grad: bool = False
) -> Tensor:
    """Always a copy, as in Paddle."""
    return to_tensor(data, dtype, device, stop_gradient=not requires_grad)


def asarray(
    obj: Any, *, dtype: DTypeLike | None = None, device: Place | str | None = None, requires_grad: bool = False
) -> Tensor:
    return as_tensor(obj, dtype, device, requires_grad)


def from_numpy(ndarray: Any) -> Tensor:
    """It shares the array's memory."""
    if not isinstance(ndarray, np.ndarray):
        raise ArgumentTypeError(f"from_numpy takes a NumPy array, not {type(ndarray).__name__}")
    return casting.from_dlpack(ndarray)


@method
def repeat(self: Tensor, *repeats: Any) -> Tensor:
    return manipulation.tile(self, repeats[0] if len(repeats) == 1 else repeats)


@method
def split_with_sizes(self: Tensor, split_sizes: list[int], dim: int = 0) -> list[Tensor]:
    return manipulation.split(self, split_sizes, dim)


@method
def apply(self: Tensor, func: Any) -> Any:
    return func(self)


@method
def requires_grad_(self: Tensor, requires_grad: bool = True) -> Tensor:
    self.stop_gradient = not requires_grad
    return self


@method
def reverse(x: Tensor, axis: int | Sequence[int], name: str | None = None) -> Tensor:
    return manipulation.flip(x, axis)


@method
def scatter_reduce(
    input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, *, include_self: bool = True
) -> Any:
    how = {"sum": "add", "prod": "multiply"}.get(reduce, reduce)
    return input.put_along_axis(index, src, dim, how, include_self, broadcast=False)


@method
def take_along_dim(input: Tensor, indices: Tensor, dim: int | None = None) -> Any:
    return input.flatten()[indices.flatten()] if dim is None else input.take_along_axis(indices, dim)


in_place(apply)
Tensor.requires_grad = property(  # type: ignore[attr-defined]
    lambda self: not self.stop_gradient, lambda self, wanted: setattr(self, "stop_gradient", not wanted)
)
Tensor.itemsize = property(Tensor.element_size)  # type: ignore[attr-defined]

__all__ = ["as_tensor", "asarray", "baddbmm_", "bitwise_invert_", "concatenate", "eq", "from_numpy", "ge", "ger", "gt"]
__all__ += ["le", "less_", "lt", "ne", "reverse", "scatter_add_", "scatter_reduce", "swapdims", "t_", "take_along_dim"]
