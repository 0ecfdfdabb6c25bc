"""A tensor's memory as an object of its own. Loaders move weights into parameters through it, without a copy."""

import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from oarlock.paddle.core.dtypes import DataType
from oarlock.paddle.core.places import Place
from oarlock.paddle.core.refusals import refused
from oarlock.paddle.core.tensor import Tensor, method
from oarlock.paddle.core.write_times import owner_of
from oarlock.paddle.tensor.conventions import also_named


class DenseTensor:
    def __init__(self, tensor: Tensor | None = None) -> None:
        self._tensor = Tensor(np.empty(0, np.float32)) if tensor is None else tensor
        # For each level of nesting, the lengths of a batch's sequences. No operator reads them.
        self._lengths: list[list[int]] = []

    def set(self, array: ArrayLike, place: Place | str | None = None) -> None:
        self._hold(Tensor(array, place)._array)

    def set_recursive_sequence_lengths(self, lengths: Sequence[Sequence[int]]) -> None:
        self._lengths = list(map(list, lengths))

    def recursive_sequence_lengths(self) -> list[list[int]]:
        return list(map(list, self._lengths))

    def lod(self) -> list[list[int]]:
        return [[0, *itertools.accumulate(level)] for level in self._lengths]

    def _dtype(self) -> DataType:
        return self._tensor.dtype

    def shape(self) -> list[int]:
        return list(self._tensor.shape)

    def __array__(self, dtype: None = None, copy: bool | None = None) -> np.ndarray:
        return self._tensor.__array__(dtype, copy)

    def _share_data_with(self, other: "DenseTensor") -> "DenseTensor":
        self._hold(other._tensor._array)
        return self

    def _clear(self) -> None:
        """Lets go of the memory. Tensors that share it keep it."""
        self._hold(np.empty(0, self._tensor._dtype))

    def _hold(self, array: np.ndarray) -> None:
        tensor = self._tensor
        stopped, tensor.stop_gradient = tensor.stop_gradient, True
        tensor._data, tensor._base = array, None
        tensor.stop_gradient = stopped


@method
def value(self: Tensor) -> Tensor:
    return self


@method
def get_tensor(self: Tensor) -> DenseTensor:
    return DenseTensor(self)


@method
def data_ptr(self: Tensor) -> int:
    return int(self._array.ctypes.data)


@method
def get_strides(self: Tensor) -> list[int]:
    """In elements."""
    return [step // self._array.itemsize for step in self._array.strides]


@method
def stride(self: Tensor, dim: int | None = None) -> list[int] | int:
    return get_strides(self) if dim is None else get_strides(self)[dim]


Tensor.strides = property(get_strides)  # type: ignore[attr-defined]
Tensor.offset = property(lambda self: data_ptr(self) - owner_of(self._array).ctypes.data)  # type: ignore[attr-defined]
Tensor.layout, Tensor.is_cuda = "NCHW", False  # type: ignore[attr-defined]


@method
def get_device(self: Tensor) -> int:
    """The number of its GPU, which is -1 on the CPU."""
    return -1


@method
def is_dense(self: Tensor) -> bool:
    return True


@method
def is_dist(self: Tensor) -> bool:
    return False


also_named(is_dist, "is_sparse", "is_sparse_coo", "is_sparse_csr", "is_selected_rows")
for _name in ("to_sparse_coo", "to_sparse_csr", "get_selected_rows"):
    method(refused(_name, "is not supported: Oarlock has no sparse tensors"))
