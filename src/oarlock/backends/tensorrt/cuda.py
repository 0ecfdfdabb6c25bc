"""The few calls of CUDA's driver that running a plan needs, each checked."""

import functools
import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from oarlock.errors import StateError, UnsupportedError
from oarlock.ir import Array


class Gpu:
    def __init__(self, driver: Any, ordinal: int) -> None:
        self._driver = driver
        self._call("cuInit", 0)
        self.device_count: int = self._call("cuDeviceGetCount")
        if ordinal >= self.device_count:
            raise UnsupportedError(f"there is no GPU {ordinal}: CUDA finds {self.device_count}")
        self._device = device = self._call("cuDeviceGet", ordinal)
        self.name = self._call("cuDeviceGetName", 256, device).partition(b"\0")[0].decode()
        attributes = (f"CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_{part}" for part in ("MAJOR", "MINOR"))
        self.capability = tuple(
            self._call("cuDeviceGetAttribute", getattr(driver.CUdevice_attribute, name), device) for name in attributes
        )

    @functools.cached_property
    def _context(self) -> Any:
        """The primary one, which TensorRT and other libraries share. It lasts as long as the process."""
        return self._call("cuDevicePrimaryCtxRetain", self._device)

    @contextmanager
    def current(self) -> Iterator[None]:
        """Every other method, and every call of TensorRT, needs this on its thread."""
        self._call("cuCtxPushCurrent", self._context)
        try:
            yield
        finally:
            self._call("cuCtxPopCurrent")

    def create_stream(self) -> int:
        return int(self._call("cuStreamCreate", int(self._driver.CUstream_flags.CU_STREAM_NON_BLOCKING)))

    def destroy_stream(self, stream: int) -> None:
        self._call("cuStreamDestroy", stream)

    def wait(self, stream: int) -> None:
        self._call("cuStreamSynchronize", stream)

    def allocate(self, size: int) -> int:
        return int(self._call("cuMemAlloc", size))

    def free(self, address: int) -> None:
        self._call("cuMemFree", address)

    def upload(self, address: int, array: Array, stream: int) -> None:
        if array.size:
            self._call("cuMemcpyHtoDAsync", address, array.ctypes.data, array.nbytes, stream)

    def download(self, array: Array, address: int, stream: int) -> None:
        if array.size:
            self._call("cuMemcpyDtoHAsync", array.ctypes.data, address, array.nbytes, stream)

    def _call(self, function: str, *arguments: Any) -> Any:
        status, *results = getattr(self._driver, function)(*arguments)
        if status != self._driver.CUresult.CUDA_SUCCESS:
            raise StateError(f"CUDA's {function} failed with {status.name}")
        return results[0] if results else None


@functools.cache
def open_gpu(ordinal: int = 0) -> Gpu:
    """Raises an `UnsupportedError` that says what is missing."""
    try:
        return Gpu(_import_driver(), ordinal)
    except UnsupportedError:
        raise
    except RuntimeError as error:  # The bindings raise one too, where there is no driver.
        raise UnsupportedError(f"there is no NVIDIA GPU to run on: {error}") from None


def _import_driver() -> Any:
    try:
        return importlib.import_module("cuda.bindings.driver")
    except ImportError:
        raise UnsupportedError("using a GPU needs the package cuda-bindings: pip install 'oarlock[tensorrt]'") from None
