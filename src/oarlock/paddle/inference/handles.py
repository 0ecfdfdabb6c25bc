"""The handles through which a predictor's inputs are set and its outputs read."""

import threading
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from oarlock.engine.engine import TensorSpec
from oarlock.errors import ArgumentTypeError, StateError, UnsupportedError
from oarlock.ir import Array
from oarlock.paddle.core.dtypes import DataType, as_data_type
from oarlock.paddle.core.tensor import Tensor as EagerTensor


class _Held(threading.local):
    """Each thread sees its own, so threads that share a predictor never get each other's answers."""

    array: Array | None = None
    shape: list[int] | None = None
    shared: EagerTensor | None = None

    def value(self) -> Array | None:
        return self.array if self.shared is None else self.shared._array


class Tensor:
    def __init__(self, spec: TensorSpec) -> None:
        self._spec = spec
        self._held = _Held()

    def name(self) -> str:
        return self._spec.name

    def type(self) -> DataType:
        return as_data_type(self._spec.dtype)

    def shape(self) -> list[int]:
        """Until it has been given one, a size that the model leaves open is -1."""
        if self._held.shape is None:
            return [size if isinstance(size, int) else -1 for size in self._spec.shape]
        return list(self._held.shape)

    def reshape(self, shape: Sequence[int]) -> None:
        """As in Paddle, the array that is copied in next brings its own shape."""
        self._held.shape = list(shape)

    def copy_from_cpu(self, data: ArrayLike) -> None:
        self._hold(np.array(data, order="C"))

    def share_external_data(self, data: EagerTensor) -> None:
        """Without a copy: each run reads what the tensor holds then."""
        if not isinstance(data, EagerTensor):
            raise ArgumentTypeError(f"share_external_data takes a paddle.Tensor, not {type(data).__name__}")
        self._hold(data._array)
        self._held.shared = data

    def lod(self) -> list[list[int]]:
        return []

    def set_lod(self, lod: Sequence[Sequence[int]]) -> None:
        if lod:
            raise UnsupportedError(f"{self._spec.name!r} cannot take a LoD; pad the sequences to one length")

    def copy_to_cpu(self) -> Array:
        if (array := self._held.value()) is None:
            raise StateError(f"{self._spec.name!r} has no value on this thread yet; set the inputs and call run()")
        return array.copy()

    def _hold(self, array: Array | None) -> None:
        self._held.array, self._held.shape = array, None if array is None else list(array.shape)
        self._held.shared = None
