"""A plan that is loaded on a GPU."""

import threading
import weakref
from collections.abc import Mapping
from typing import Any

import numpy as np

from oarlock.backends.cuda.device_array import DeviceArray, Tensor
from oarlock.backends.cuda.device_memory import Memory
from oarlock.backends.cuda.driver import Gpu
from oarlock.backends.cuda.stream import Stream
from oarlock.backends.tensorrt.library import Library
from oarlock.errors import StateError
from oarlock.ir import Array


class Session:
    """Threads take turns, as they share one context, one stream and one buffer for each tensor."""

    def __init__(self, library: Library, gpu: Gpu, plan: Array) -> None:
        self._library, self._gpu, self._turn = library, gpu, threading.Lock()
        api = library.api
        with gpu.current():
            self._held = held = _Resources(gpu)
            weakref.finalize(self, gpu.release, held.release)
            held.runtime = api.Runtime(library.logger)
            held.engine = self._checked(held.runtime.deserialize_cuda_engine(plan.data), "load the plan")
            held.context = self._checked(held.engine.create_execution_context(), "make a context")
        names = list(map(held.engine.get_tensor_name, range(held.engine.num_io_tensors)))
        self._inputs = [name for name in names if held.engine.get_tensor_mode(name) == api.TensorIOMode.INPUT]
        # TensorRT computes with sizes on the host.
        self._on_host = {name for name in names if held.engine.get_tensor_location(name) == api.TensorLocation.HOST}

    def run(self, inputs: Mapping[str, Tensor], outputs: Mapping[str, Tensor]) -> None:
        """Fills `outputs`, which must be contiguous."""
        tensors = {name: inputs[name] for name in self._inputs}
        tensors |= {name: np.require(tensors[name], requirements=["C", "A"]) for name in self._on_host & tensors.keys()}
        with self._gpu.current(), self._turn:
            try:
                self._enqueue(tensors, outputs)
            finally:
                # Also after a failure: copies may still be reading or writing the tensors.
                self._held.stream.wait()

    def _enqueue(self, inputs: Mapping[str, Tensor], outputs: Mapping[str, Tensor]) -> None:
        context, stream = self._held.context, self._held.stream
        for name, tensor in inputs.items():
            self._checked(context.set_input_shape(name, tensor.shape), f"take {name!r} of shape {list(tensor.shape)}")
            if address := self._bind(name, tensor):
                stream.copy_in(address, tensor)
        for name, tensor in outputs.items():
            # A larger result would be written past the end of its buffer.
            has_shape = context.get_tensor_shape(name) == tensor.shape
            self._checked(has_shape, f"give {name!r} the shape {list(tensor.shape)}")
        on_host = {name: np.empty(outputs[name].shape, outputs[name].dtype) for name in self._on_host & outputs.keys()}
        addresses = [self._bind(name, on_host.get(name, tensor)) for name, tensor in outputs.items()]
        self._checked(context.execute_async_v3(stream.handle), "run the plan")
        for (name, tensor), address in zip(outputs.items(), addresses, strict=True):
            if address:
                stream.copy_out(tensor, address)
            elif isinstance(tensor, DeviceArray):
                stream.wait()
                stream.copy_in(tensor.block.address, on_host[name])
            else:
                stream.wait()
                tensor[...] = on_host[name]

    def _bind(self, name: str, tensor: Tensor) -> int | None:
        """The tensor's address on the GPU, or None if TensorRT uses the array itself."""
        address = None if name in self._on_host else self._held.buffer(name, tensor.nbytes)
        place = address or np.asarray(tensor).ctypes.data
        self._checked(self._held.context.set_tensor_address(name, place), f"bind {name!r}")
        return address

    def _checked(self, result: Any, action: str) -> Any:
        if result is None or result is False:
            raise StateError(f"{self._library} cannot {action} on {self._gpu.name}: {self._library.take_errors()}")
        return result


class _Resources:
    """What a session holds on the GPU. It outlives the session, so as to give it all back."""

    runtime: Any = None
    engine: Any = None
    context: Any = None

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._buffers: dict[str, Memory] = {}
        self.stream = Stream(gpu)

    def buffer(self, name: str, size: int) -> int:
        """It only ever grows."""
        if name not in self._buffers or self._buffers[name].size < size:
            self._buffers.pop(name, None)  # The GPU may have no room for both.
            self._buffers[name] = Memory(self._gpu, size)
        return self._buffers[name].address

    def release(self) -> None:
        # Each must go before the one that made it.
        self.context = None
        self.engine = None
        self.runtime = None
