"""The operators on tensor arrays as `paddle._C_ops` has them. An array is a list."""

from collections.abc import Callable, Sequence
from typing import Any

from oarlock.paddle.core.dispatch import apply
from oarlock.paddle.core.tensor import Tensor
from oarlock.paddle.tensor.array import array_length, array_read, array_write, create_array, tensor_array_to_tensor


def array_write_(array: list[Tensor], x: Tensor, i: Tensor | int) -> list[Tensor]:
    return array_write(x, i, array)


def create_array_like(input: list[Tensor], value: float) -> list[Tensor]:
    return [apply("full_like", item, value) for item in input]


def add_n_array(inputs: Sequence[list[Tensor]]) -> list[Tensor]:
    return [apply("add_n", list(items)) for items in zip(*inputs, strict=True)]


def slice_array(input: list[Tensor], starts: Sequence[int], ends: Sequence[int]) -> list[Tensor]:
    (start,), (end,) = starts, ends
    return input[start:end]


def slice_array_dense(input: list[Tensor], starts: Sequence[int]) -> Tensor:
    (position,) = starts
    return input[position]


_OWN = array_write_, create_array_like, add_n_array, slice_array, slice_array_dense
ARRAY_BINDINGS: dict[str, Callable[..., Any]] = {
    **{function.__name__: function for function in (*_OWN, array_length, array_read, create_array)},
    "array_to_tensor": tensor_array_to_tensor,
}
