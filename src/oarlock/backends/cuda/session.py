"""A program that is loaded on a GPU."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from oarlock.backends.cuda.binding import Binder, Binding
from oarlock.backends.cuda.device_array import DeviceArray, Tensor
from oarlock.backends.cuda.device_memory import Memory
from oarlock.backends.cuda.driver import Gpu
from oarlock.backends.cuda.modules import Module, load_modules
from oarlock.backends.cuda.program import Code, Program
from oarlock.backends.cuda.stream import Stream
from oarlock.backends.generated.status import STATUS_WORDS
from oarlock.backends.interface import Call
from oarlock.errors import StateError
from oarlock.ir import Array

_MOST_REMEMBERED_SIZES = 64


@dataclass(eq=False)
class _Prepared:
    """All that a run at certain sizes needs. It holds for as long as the arena stays where it is."""

    binding: Binding
    has_run: bool = False
    graph: int | None = None


class Session:
    """Threads take turns, as they share one stream and one arena."""

    def __init__(self, gpu: Gpu, program: Program) -> None:
        self.gpu, self._program, self._binder = gpu, program, Binder(program)
        self._turn = threading.Lock()
        self._modules: dict[Code, Module] = {}
        self._prepared: OrderedDict[tuple[int, ...], _Prepared] = OrderedDict()
        self._arena: Memory | None = None
        weights = np.ascontiguousarray(program.weights)
        with gpu.current():
            self._stream = Stream(gpu)
            self._status = Memory(gpu, 8 * STATUS_WORDS) if self._binder.has_status else None
            self._weights = Memory(gpu, weights.nbytes)
            gpu.upload(self._weights.address, weights.ctypes.data, weights.nbytes, self._stream.handle)
            self._stream.wait()

    def run(self, inputs: Sequence[Tensor], call: Call, on_device: Sequence[bool]) -> tuple[list[Tensor], Array | None]:
        """The outputs, and the words of the status if the program has one."""
        gpu, program, stream, status = self.gpu, self._program, self._stream, None
        sizes = tuple([call.sizes[symbol] for symbol in self._binder.symbols])
        with gpu.current(), self._turn:
            prepared = self._prepare(sizes)
            assert self._arena
            arena, offsets = self._arena.address, prepared.binding.offsets
            try:
                for port, tensor in zip(program.inputs, inputs, strict=True):
                    stream.copy_in(arena + offsets[port.slot], tensor)
                if self._status:
                    gpu.fill(self._status.address, 0xFF, self._status.size, stream.handle)
                if call.seconds is None:
                    self._start(prepared)
                else:
                    call.seconds.extend(self._time(prepared.binding))
                outputs: list[Tensor] = []
                for port, shape, stays in zip(program.outputs, prepared.binding.output_shapes, on_device, strict=True):
                    dtype = port.type.dtype
                    outputs.append(DeviceArray(gpu, shape, dtype) if stays else np.empty(shape, dtype))
                    stream.copy_out(outputs[-1], arena + offsets[port.slot])
                if self._status:
                    stream.copy_out(status := np.empty(STATUS_WORDS, np.int64), self._status.address)
            finally:
                # Also after a failure: copies may still be reading or writing the tensors.
                stream.wait()
        return outputs, status

    def _prepare(self, sizes: tuple[int, ...]) -> _Prepared:
        if prepared := self._prepared.get(sizes):
            self._prepared.move_to_end(sizes)
            return prepared
        binding = self._binder.bind(self.gpu.multiprocessors, sizes)
        if self._arena is None or self._arena.size < binding.arena_bytes:
            self._prepared.clear()
            self._arena = None  # The GPU may have no room for both.
            self._arena = Memory(self.gpu, binding.arena_bytes)
        codes = {launch.code for launch, blocks in binding.launches if blocks > 0}
        self._modules |= load_modules(self.gpu, codes.difference(self._modules))
        if len(self._prepared) >= _MOST_REMEMBERED_SIZES:
            self._prepared.popitem(last=False)
        prepared = self._prepared[sizes] = _Prepared(binding)
        return prepared

    def _start(self, prepared: _Prepared) -> None:
        """To make a graph takes longer than to launch its kernels, so only sizes that come again get one."""
        gpu, stream = self.gpu, self._stream.handle
        if prepared.graph is None and prepared.has_run:
            # Another library spoils a capture if it waits for the whole GPU meanwhile. The next run tries again.
            with suppress(StateError):
                prepared.graph = gpu.capture(stream, lambda: self._launch(prepared.binding))
                gpu.release_with(prepared, gpu.destroy_graph, prepared.graph)
        if prepared.graph is None:
            self._launch(prepared.binding)
            prepared.has_run = True
        else:
            gpu.launch_graph(prepared.graph, stream)

    def _launch(self, binding: Binding, before_step: Callable[[int], None] | None = None) -> None:
        assert self._arena
        status = self._status.address if self._status else 0
        self._binder.fill_table(binding, self._weights.address, self._arena.address, status)
        for step, ((code, _, arguments), blocks) in enumerate(binding.launches):
            if before_step:
                before_step(step)
            if blocks > 0:
                function = self._modules[code].function
                self.gpu.launch(function, blocks, code.threads, code.shared_bytes, arguments, self._stream.handle)

    def _time(self, binding: Binding) -> list[float]:
        """Runs the steps as a graph with events between them, so that no step waits for Python to launch it."""
        gpu, stream = self.gpu, self._stream.handle
        events: list[int] = []

        def enqueue() -> None:
            self._launch(binding, lambda step: gpu.record_in_graph(events[step], stream))
            gpu.record_in_graph(events[-1], stream)

        with ExitStack() as held:
            for _ in range(len(binding.launches) + 1):
                events.append(gpu.create_event(is_timed=True))
                held.callback(gpu.destroy_event, events[-1])
            graph = gpu.capture(stream, enqueue)
            held.callback(gpu.destroy_graph, graph)
            gpu.launch_graph(graph, stream)
            gpu.wait(stream)
            return [gpu.seconds_between(start, end) for start, end in pairwise(events)]
