"""A stand-in for `cuda.bindings.driver`, whose kernels run on the emulator.

It holds its caller to the rules that NVIDIA documents, which checks Oarlock's bookkeeping, and proves nothing about a
real GPU. A stream does nothing until something waits for it, so a caller that does not wait gets no answer.
"""

import collections
import ctypes
import functools
import itertools
import threading

import numpy as np
from cuda.bindings import driver

from tests.cuda.emulator import Memory, load_kernel

Result = driver.CUresult
SUCCESS = Result.CUDA_SUCCESS
DONE = (SUCCESS,)


def in_context(method):
    @functools.wraps(method)
    def checked(self, *arguments):
        assert self.stack(), f"{method.__name__} needs a current context"
        with self._lock:
            self.calls[method.__name__] += 1
            return method(self, *arguments)

    return checked


def on_host(address, size):
    return np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(address))


class Driver:
    def __init__(self):
        self.capability, self.device_count, self.is_full = (8, 9), 1, False
        self.memory, self.allocated, self.allocations = Memory(), {}, 0
        self.calls, self.devices_used = collections.Counter(), set()
        self.streams, self.pinned, self.events, self.modules, self.graphs = {1: []}, {}, {}, {}, {}
        self.captures, self.spoils_captures = {}, False
        self._handles, self._clock = itertools.count(16), itertools.count()
        self._contexts, self._lock = threading.local(), threading.RLock()

    def __getattr__(self, name):
        """Types and enumerations are the real ones."""
        if not name.startswith("CU"):
            raise AttributeError(name)
        return getattr(driver, name)

    def stack(self):
        return vars(self._contexts).setdefault("stack", [])

    def leftovers(self):
        held = [*self.allocated, *self.pinned, *self.events, *self.modules, *self.graphs]
        return held + [stream for stream in self.streams if stream != 1]

    def enqueue(self, stream, work):
        self.captures.get(stream, self.streams[stream]).append(work)
        return DONE

    def _drain(self, stream, is_enough=lambda: False):
        while self.streams[stream] and not is_enough():
            self.streams[stream].pop(0)()

    def _add(self, table, value):
        table[handle := next(self._handles)] = value
        return handle

    def cuInit(self, flags):
        return DONE

    def cuDeviceGetCount(self):
        return SUCCESS, self.device_count

    def cuDeviceGet(self, ordinal):
        return SUCCESS, driver.CUdevice(ordinal)

    def cuDeviceGetName(self, length, device):
        return SUCCESS, b"a fake GPU".ljust(length, b"\0")

    def cuDeviceGetAttribute(self, attribute, device):
        major, minor = self.capability
        return SUCCESS, {"MAJOR": major, "MINOR": minor, "COUNT": 4}[attribute.name.rpartition("_")[2]]

    def cuDevicePrimaryCtxRetain(self, device):
        self.devices_used.add(int(device))
        return SUCCESS, driver.CUcontext(1 + int(device))

    def cuCtxPushCurrent(self, context):
        self.stack().append(context)
        return DONE

    def cuCtxPopCurrent(self):
        return SUCCESS, self.stack().pop()

    @in_context
    def cuCtxSynchronize(self):
        assert not self.captures
        for stream in list(self.streams):
            self._drain(stream)
        return DONE

    @in_context
    def cuStreamCreate(self, flags):
        return SUCCESS, driver.CUstream(self._add(self.streams, []))

    @in_context
    def cuStreamDestroy(self, stream):
        assert not self.streams.pop(stream)
        return DONE

    @in_context
    def cuStreamSynchronize(self, stream):
        assert stream not in self.captures
        self._drain(stream)
        return DONE

    @in_context
    def cuEventCreate(self, flags):
        return SUCCESS, driver.CUevent(self._add(self.events, {"is_timed": flags == 0}))

    @in_context
    def cuEventDestroy(self, event):
        del self.events[event]
        return DONE

    @in_context
    def cuEventRecord(self, event, stream):
        assert stream not in self.captures
        self.events[event]["last"] = record = {"stream": stream}
        return self.enqueue(stream, lambda: record.update(time=next(self._clock)))

    @in_context
    def cuEventRecordWithFlags(self, event, stream, flags):
        assert stream in self.captures and flags == driver.CUevent_record_flags.CU_EVENT_RECORD_EXTERNAL
        return self.enqueue(stream, lambda: self.events[event].update(last={"time": next(self._clock)}))

    @in_context
    def cuEventSynchronize(self, event):
        record = self.events[event]["last"]
        self._drain(record["stream"], lambda: "time" in record)
        return DONE

    @in_context
    def cuStreamWaitEvent(self, stream, event, flags):
        record = self.events[event]["last"]
        return self.enqueue(stream, lambda: self._drain(record["stream"], lambda: "time" in record))

    @in_context
    def cuEventElapsedTime(self, start, end):
        start, end = self.events[start], self.events[end]
        assert start["is_timed"] and end["is_timed"]
        return SUCCESS, float(end["last"]["time"] - start["last"]["time"])

    @in_context
    def cuMemAlloc(self, size):
        if size == 0 or self.is_full or size > 1 << 31:
            return Result.CUDA_ERROR_OUT_OF_MEMORY if size else Result.CUDA_ERROR_INVALID_VALUE, None
        self.allocated[address := self.memory.allocate(size)] = size
        self.allocations += 1
        return SUCCESS, driver.CUdeviceptr(address)

    @in_context
    def cuMemFree(self, address):
        self.memory.free(address)
        del self.allocated[address]
        return DONE

    @in_context
    def cuMemHostAlloc(self, size, flags):
        block = np.full(size, 0xFF, np.uint8)
        self.pinned[block.ctypes.data] = block
        return SUCCESS, block.ctypes.data

    @in_context
    def cuMemFreeHost(self, host):
        del self.pinned[host]
        return DONE

    @in_context
    def cuMemcpyHtoDAsync(self, address, host, size, stream):
        return self.enqueue(stream, lambda: np.copyto(self.memory.view(address, size), on_host(host, size)))

    @in_context
    def cuMemcpyDtoHAsync(self, host, address, size, stream):
        return self.enqueue(stream, lambda: np.copyto(on_host(host, size), self.memory.view(address, size)))

    @in_context
    def cuMemcpyDtoDAsync(self, target, source, size, stream):
        return self.enqueue(stream, lambda: np.copyto(self.memory.view(target, size), self.memory.view(source, size)))

    @in_context
    def cuMemsetD8Async(self, address, byte, size, stream):
        return self.enqueue(stream, lambda: self.memory.view(address, size).fill(byte))

    @in_context
    def cuModuleLoadDataEx(self, image, count, options, values):
        assert image.endswith(b"\0") and count == len(options) == len(values)
        if b".entry" not in image:
            values[0][:9] = b"no kernel"
            return Result.CUDA_ERROR_INVALID_PTX, None
        module = {"kernel": load_kernel(image[:-1].decode()), "shared_bytes": 48 << 10}
        return SUCCESS, driver.CUmodule(self._add(self.modules, module))

    @in_context
    def cuModuleUnload(self, module):
        del self.modules[module]
        return DONE

    @in_context
    def cuModuleGetFunction(self, module, name):
        assert name.decode() == self.modules[module]["kernel"].name
        return SUCCESS, driver.CUfunction(module)

    @in_context
    def cuFuncSetAttribute(self, function, attribute, value):
        assert attribute.name == "CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES"
        self.modules[int(function)]["shared_bytes"] = value
        return DONE

    @in_context
    def cuLaunchKernelEx(self, config, function, pointers, extra):
        kernel, shape = self.modules[function]["kernel"], (config.gridDimX, config.blockDimX, config.sharedMemBytes)
        assert config.gridDimY == config.gridDimZ == config.blockDimY == config.blockDimZ == 1
        if config.sharedMemBytes > self.modules[function]["shared_bytes"]:
            return (Result.CUDA_ERROR_INVALID_VALUE,)
        places = (ctypes.c_uint64 * len(kernel.parameter_sizes)).from_address(pointers)
        words = map(ctypes.string_at, places, kernel.parameter_sizes)
        arguments = [int.from_bytes(word, "little") for word in words]
        return self.enqueue(
            int(config.hStream), lambda: self.modules[function]["kernel"].launch(self.memory, *shape, arguments)
        )

    @in_context
    def cuStreamBeginCapture(self, stream, mode):
        assert isinstance(mode, driver.CUstreamCaptureMode) and stream not in self.captures
        self.captures[stream] = []
        return DONE

    @in_context
    def cuStreamEndCapture(self, stream):
        work = self.captures.pop(stream)
        if self.spoils_captures:
            return Result.CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, None
        return SUCCESS, driver.CUgraph(self._add(self.graphs, work))

    @in_context
    def cuGraphInstantiate(self, graph, flags):
        return SUCCESS, driver.CUgraphExec(self._add(self.graphs, self.graphs[int(graph)]))

    @in_context
    def cuGraphLaunch(self, graph, stream):
        self.streams[stream].extend(self.graphs[graph])
        return DONE

    @in_context
    def cuGraphDestroy(self, graph):
        del self.graphs[int(graph)]
        return DONE

    @in_context
    def cuGraphExecDestroy(self, graph):
        del self.graphs[graph]
        return DONE


def install(monkeypatch):
    """Returns the driver."""
    from oarlock.backends.cuda import driver as calls

    fake = Driver()
    monkeypatch.setattr(calls, "_import_driver", lambda: fake)
    monkeypatch.setattr(calls, "_open", functools.cache(calls._open.__wrapped__))
    return fake
