"""A tensor in a GPU's memory."""

import math
from typing import Any

import numpy as np

from oarlock.backends.cuda import dlpack
from oarlock.backends.cuda.device_memory import Block, pool_of
from oarlock.backends.cuda.driver import DEFAULT_STREAM, Gpu
from oarlock.ir import Array, DType


class DeviceArray:
    """It is in C order. `torch.from_dlpack` and its kin share its memory, and `np.asarray` downloads it."""

    def __init__(self, gpu: Gpu, shape: tuple[int, ...], dtype: DType, lent: tuple[int, object] | None = None) -> None:
        """It gets new memory, for which the GPU must be current, unless it is `lent` an address and its keeper."""
        self.gpu, self.shape, self.dtype, self._lent = gpu, shape, dtype, lent
        self.nbytes = math.prod(shape) * dtype.itemsize
        self.block = Block(lent[0], self.nbytes, is_shared=True) if lent else pool_of(gpu).lend(self, self.nbytes)

    @classmethod
    def copy_of(cls, tensor: "Tensor", gpu: Gpu) -> "DeviceArray":
        with gpu.current():
            made = cls(gpu, tensor.shape, tensor.dtype)
            if isinstance(tensor, DeviceArray):
                gpu.copy(made.block.address, tensor.block.address, made.nbytes, DEFAULT_STREAM)
            else:
                tensor = np.ascontiguousarray(tensor)
                gpu.upload(made.block.address, tensor.ctypes.data, made.nbytes, DEFAULT_STREAM)
            gpu.wait(DEFAULT_STREAM)
        return made

    def __repr__(self) -> str:
        return f"<DeviceArray {self.dtype}{list(self.shape)} on GPU {self.gpu.ordinal}>"

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a DeviceArray cannot be pickled: download it with np.asarray")

    def __deepcopy__(self, memo: object = None) -> "DeviceArray":
        return DeviceArray.copy_of(self, self.gpu)

    __copy__ = __deepcopy__

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a DeviceArray reaches the host only as a copy")
        array = np.empty(self.shape, self.dtype)
        with self.gpu.current():
            self.gpu.download(array.ctypes.data, self.block.address, self.nbytes, DEFAULT_STREAM)
            self.gpu.wait(DEFAULT_STREAM)
        return np.asarray(array, dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return dlpack.CUDA, self.gpu.ordinal

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """The elements are complete, so no `stream` need wait. The capsule is of the kind that every version takes."""
        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            if tuple(dl_device) != (dlpack.CPU, 0) or copy is False:
                raise BufferError(f"{self} can be shared only there, and copied only there or to the host")
            return np.asarray(self).__dlpack__()
        given = DeviceArray.copy_of(self, self.gpu) if copy else self
        given.block.is_shared = True
        return dlpack.make_capsule(given, given.block.address, self.shape, self.dtype, self.gpu.ordinal)


Tensor = Array | DeviceArray
