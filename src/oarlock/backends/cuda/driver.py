"""The calls of CUDA's driver that Oarlock needs, each checked. Handles and addresses are plain integers."""

import functools
import importlib
import os
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from oarlock.errors import StateError, UnsupportedError

# The legacy default stream, under the number that both CUDA and DLPack give it.
DEFAULT_STREAM = 1
_OLDEST_FOR_KERNELS = (8, 0)
_SHARED_BYTES_UNASKED = 48 << 10
_AFTER_FORK = "CUDA does not survive a fork: start processes with 'spawn', or fork before anything opens the GPU"


class OutOfMemoryError(StateError):
    """The GPU's memory is full, or the host has no more to pin."""


class Gpu:
    def __init__(self, driver: Any, ordinal: int) -> None:
        self._driver, self.ordinal, self._process = driver, ordinal, os.getpid()
        # To wait for the whole GPU is an error while a stream is being captured.
        self._capturing = threading.RLock()
        self._call("cuInit", 0)
        self.device_count: int = self._call("cuDeviceGetCount")
        if ordinal >= self.device_count:
            raise UnsupportedError(f"there is no GPU {ordinal}: CUDA finds {self.device_count}")
        self._device = self._call("cuDeviceGet", ordinal)
        self.name = self._call("cuDeviceGetName", 256, self._device).partition(b"\0")[0].decode()
        self.capability = self._attribute("COMPUTE_CAPABILITY_MAJOR"), self._attribute("COMPUTE_CAPABILITY_MINOR")
        self.multiprocessors = self._attribute("MULTIPROCESSOR_COUNT")

    @functools.cached_property
    def _context(self) -> Any:
        """The primary one, which TensorRT and other libraries share. It lasts as long as the process."""
        return self._call("cuDevicePrimaryCtxRetain", self._device)

    @property
    def is_inherited(self) -> bool:
        """Whether this process is a fork of the one that opened the GPU."""
        return os.getpid() != self._process

    @contextmanager
    def current(self) -> Iterator[None]:
        """Every method below, and every call of TensorRT, needs this on its thread."""
        if self.is_inherited:
            raise StateError(_AFTER_FORK)
        self._call("cuCtxPushCurrent", self._context)
        try:
            yield
        finally:
            self._driver.cuCtxPopCurrent()

    def release_with(self, owner: object, release: Callable[..., None], *arguments: Any) -> None:
        """Calls `release` once `owner` is gone. At the end of the process, the driver itself takes everything back."""
        weakref.finalize(owner, self.release, release, *arguments).atexit = False

    def release(self, release: Callable[..., None], *arguments: Any) -> None:
        # After a fault, or in a forked child, CUDA refuses every call, and there is nothing to give back.
        with suppress(StateError), self.current():
            release(*arguments)

    def create_stream(self) -> int:
        return int(self._call("cuStreamCreate", int(self._driver.CUstream_flags.CU_STREAM_NON_BLOCKING)))

    def destroy_stream(self, stream: int) -> None:
        self._call("cuStreamDestroy", stream)

    def wait(self, stream: int) -> None:
        self._call("cuStreamSynchronize", stream)

    def wait_for_all(self) -> None:
        """For the streams of other libraries too."""
        with self._capturing:
            self._call("cuCtxSynchronize")

    def create_event(self, is_timed: bool = False) -> int:
        flags = self._driver.CUevent_flags
        return int(
            self._call("cuEventCreate", int(flags.CU_EVENT_DEFAULT if is_timed else flags.CU_EVENT_DISABLE_TIMING))
        )

    def destroy_event(self, event: int) -> None:
        self._call("cuEventDestroy", event)

    def record(self, event: int, stream: int) -> None:
        self._call("cuEventRecord", event, stream)

    def record_in_graph(self, event: int, stream: int) -> None:
        """During a capture. Each launch of the graph then records the event."""
        flag = self._driver.CUevent_record_flags.CU_EVENT_RECORD_EXTERNAL
        self._call("cuEventRecordWithFlags", event, stream, int(flag))

    def wait_for_event(self, event: int) -> None:
        self._call("cuEventSynchronize", event)

    def hold_until(self, event: int, stream: int) -> None:
        self._call("cuStreamWaitEvent", stream, event, 0)

    def seconds_between(self, start: int, end: int) -> float:
        return float(self._call("cuEventElapsedTime", start, end)) / 1e3

    def allocate(self, size: int) -> int:
        return self._allocate(f"{self.name} has no room for", "cuMemAlloc", size)

    def free(self, address: int) -> None:
        self._call("cuMemFree", address)

    def allocate_pinned(self, size: int) -> int:
        return self._allocate("the host cannot pin", "cuMemHostAlloc", size, 0)

    def free_pinned(self, host: int) -> None:
        self._call("cuMemFreeHost", host)

    def upload(self, address: int, host: int, size: int, stream: int) -> None:
        if size:
            self._call("cuMemcpyHtoDAsync", address, host, size, stream)

    def download(self, host: int, address: int, size: int, stream: int) -> None:
        if size:
            self._call("cuMemcpyDtoHAsync", host, address, size, stream)

    def copy(self, target: int, source: int, size: int, stream: int) -> None:
        if size:
            self._call("cuMemcpyDtoDAsync", target, source, size, stream)

    def fill(self, address: int, byte: int, size: int, stream: int) -> None:
        self._call("cuMemsetD8Async", address, byte, size, stream)

    def load_module(self, ptx: str) -> int:
        """The driver assembles it, without the GIL, and keeps the result in a cache of its own."""
        log, option = bytearray(4096), self._driver.CUjit_option
        options = [option.CU_JIT_ERROR_LOG_BUFFER, option.CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES]
        try:
            return int(self._call("cuModuleLoadDataEx", ptx.encode() + b"\0", len(options), options, [log, len(log)]))
        except StateError as error:
            reason = log.partition(b"\0")[0].decode(errors="replace").strip()
            raise type(error)(f"{error}: {reason or 'it gave no reason'}") from None

    def unload_module(self, module: int) -> None:
        self._call("cuModuleUnload", module)

    def find_function(self, module: int, name: str, shared_bytes: int) -> int:
        function = self._call("cuModuleGetFunction", module, name.encode())
        if shared_bytes > _SHARED_BYTES_UNASKED:
            limit = self._driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
            self._call("cuFuncSetAttribute", function, limit, shared_bytes)
        return int(function)

    def launch(self, function: int, blocks: int, threads: int, shared_bytes: int, arguments: int, stream: int) -> None:
        """`arguments` is the address of an array of pointers, one to each argument."""
        config = self._driver.CUlaunchConfig()
        config.gridDimX, config.gridDimY, config.gridDimZ = blocks, 1, 1
        config.blockDimX, config.blockDimY, config.blockDimZ = threads, 1, 1
        config.sharedMemBytes, config.hStream = shared_bytes, stream
        self._call("cuLaunchKernelEx", config, function, arguments, 0)

    def capture(self, stream: int, enqueue: Callable[[], None]) -> int:
        """A graph, ready to launch, of the work that `enqueue` gives the stream. None of it is done now."""
        with self._capturing:
            # The other modes forbid calls that the garbage collector, or another library, may make meanwhile.
            self._call("cuStreamBeginCapture", stream, self._driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED)
            try:
                enqueue()
            except BaseException:
                with suppress(StateError):
                    self._call("cuGraphDestroy", self._call("cuStreamEndCapture", stream))
                raise
            graph = self._call("cuStreamEndCapture", stream)
        try:
            return int(self._call("cuGraphInstantiate", graph, 0))
        finally:
            self._call("cuGraphDestroy", graph)

    def launch_graph(self, graph: int, stream: int) -> None:
        self._call("cuGraphLaunch", graph, stream)

    def destroy_graph(self, graph: int) -> None:
        self._call("cuGraphExecDestroy", graph)

    def _attribute(self, name: str) -> int:
        attribute = getattr(self._driver.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
        return int(self._call("cuDeviceGetAttribute", attribute, self._device))

    def _allocate(self, complaint: str, function: str, size: int, *flags: int) -> int:
        try:
            return int(self._call(function, size, *flags))
        except OutOfMemoryError as error:
            raise OutOfMemoryError(f"{complaint} another {size / 2**20:.1f} MiB: {error}") from None

    def _call(self, function: str, *arguments: Any) -> Any:
        results = getattr(self._driver, function)(*arguments)
        if status := results[0]:
            # This is how the driver answers the fork of a process in which another library had opened the GPU.
            hint = f"; {_AFTER_FORK}" if status.name == "CUDA_ERROR_NOT_INITIALIZED" else ""
            kind = OutOfMemoryError if status.name == "CUDA_ERROR_OUT_OF_MEMORY" else StateError
            raise kind(f"CUDA's {function} failed with {status.name}{hint}")
        return results[-1]


def open_gpu(ordinal: int = 0) -> Gpu:
    """Always the same one for an ordinal. Raises an `UnsupportedError` that says what is missing."""
    return _open(ordinal)


def open_gpu_for_kernels(ordinal: int = 0) -> Gpu:
    """As `open_gpu`, for a GPU that can run Oarlock's own kernels in this process."""
    gpu = open_gpu(ordinal)
    if gpu.is_inherited:
        raise StateError(_AFTER_FORK)
    if gpu.capability < _OLDEST_FOR_KERNELS:
        found, needed = ("{}.{}".format(*capability) for capability in (gpu.capability, _OLDEST_FOR_KERNELS))
        raise UnsupportedError(f"{gpu.name} has compute capability {found}, and backend 'cuda' needs {needed} or later")
    return gpu


@functools.cache
def _open(ordinal: int) -> Gpu:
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
        raise UnsupportedError("using a GPU needs the package cuda-bindings: pip install 'oarlock[cuda]'") from None
