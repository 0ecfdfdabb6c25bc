"""The tensors through which a predictor's inputs are set and its outputs read."""

import math
import operator
import threading
from collections.abc import Sequence
from functools import partialmethod

import numpy as np
from numpy.typing import ArrayLike

from oarlock.engine.engine import TensorSpec
from oarlock.errors import ArgumentTypeError, InputError, StateError, UnsupportedError
from oarlock.ir import Array
from oarlock.paddle.lite.enums import PrecisionType, TargetType


class Tensor(threading.local):
    """Each thread sees its own value, so threads that share a predictor never get each other's answers."""

    def __init__(self, spec: TensorSpec) -> None:
        self._name, self._dtype = spec.name, spec.dtype
        self._array: Array | None = None

    def shape(self) -> list[int]:
        """Empty until it has been given one."""
        return [] if self._array is None else list(self._array.shape)

    def resize(self, shape: Sequence[int]) -> None:
        """The elements stay if they are as many as before, and are otherwise zeros."""
        sizes = list(map(operator.index, shape))
        if min(sizes, default=0) < 0:
            raise InputError(f"{self._name!r} cannot be resized to {sizes}: a size is negative")
        if self._array is not None and self._array.size == math.prod(sizes):
            self._array = self._array.reshape(sizes)
        else:
            self._array = np.zeros(sizes, self._dtype)

    def numpy(self) -> Array:
        """Not a copy, so an input can be filled through it. Each run gives the outputs new memory."""
        if self._array is None:
            raise StateError(f"{self._name!r} has no value yet; set the inputs and call run()")
        return self._array

    def from_numpy(self, array: ArrayLike, place: TargetType = TargetType.Host) -> None:
        self._array = np.array(array, order="C")

    def precision(self) -> PrecisionType:
        dtype = self._dtype if self._array is None else self._array.dtype
        return PrecisionType.__members__.get(dtype.name.replace("float", "fp").upper(), PrecisionType.Unk)

    def target(self) -> TargetType:
        return TargetType.Host

    def lod(self) -> list[list[int]]:
        return []

    def set_lod(self, lod: Sequence[Sequence[int]]) -> None:
        if lod:
            raise UnsupportedError(f"{self._name!r} cannot take a LoD; pad the sequences to one length")

    def _set_data(self, dtype: str, data: ArrayLike, type: TargetType = TargetType.Host) -> None:
        array, shape = np.array(data, dtype), self.shape()
        if array.size != math.prod(shape):
            raise InputError(f"{self._name!r} has the shape {shape}, but was given {array.size} numbers; call resize")
        self._array = array.reshape(shape)

    def _data(self, dtype: str) -> list[float]:
        if (array := self.numpy()).dtype != dtype:
            raise ArgumentTypeError(f"{self._name!r} holds {array.dtype}, not {dtype}; read it with numpy()")
        return list(array.ravel().tolist())

    float_data, set_float_data = partialmethod(_data, "float32"), partialmethod(_set_data, "float32")
    int32_data, set_int32_data = partialmethod(_data, "int32"), partialmethod(_set_data, "int32")
    int8_data, set_int8_data = partialmethod(_data, "int8"), partialmethod(_set_data, "int8")
    uint8_data, set_uint8_data = partialmethod(_data, "uint8"), partialmethod(_set_data, "uint8")
