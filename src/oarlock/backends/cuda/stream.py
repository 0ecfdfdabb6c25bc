"""A stream, and the copies that bring tensors to its work and take them away."""

import ctypes
from collections.abc import Iterator

import numpy as np

from oarlock.backends.cuda.device_array import DeviceArray, Tensor
from oarlock.backends.cuda.driver import DEFAULT_STREAM, Gpu
from oarlock.ir import Array

# While one piece of a large array is on the bus, the host copies another.
_PIECE_BYTES = 1 << 20
_MOST_PINNED_BYTES = 64 << 20
_ALIGNMENT = 256


class _Pinned:
    def __init__(self, gpu: Gpu, size: int) -> None:
        self.size, self.address = size, gpu.allocate_pinned(size)
        gpu.release_with(self, gpu.free_pinned, self.address)
        self.bytes = np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(self.address))


class Stream:
    """For one thread at a time. Arrays on the host travel through pinned memory, which the GPU can reach by itself."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu, self.handle = gpu, gpu.create_stream()
        gpu.release_with(self, gpu.destroy_stream, self.handle)
        self._pinned = _Pinned(gpu, _ALIGNMENT)
        self._used = 0
        self._events: list[int] = []
        # Pieces on their way to the host: where each belongs, where it arrives, and the event that tells so, if any.
        self._arriving: list[tuple[Array, Array, int | None]] = []

    def copy_in(self, address: int, tensor: Tensor) -> None:
        """A tensor on the GPU must stay alive until `wait`."""
        gpu = self._gpu
        if isinstance(tensor, DeviceArray):
            if tensor.block.is_shared:
                # Its producer was told that it would be read on the default stream.
                gpu.record(event := self._event(0), DEFAULT_STREAM)
                gpu.hold_until(event, self.handle)
            gpu.copy(address, tensor.block.address, tensor.nbytes, self.handle)
            return
        for start, piece, staged, host in self._pieces(tensor):
            staged[...] = piece
            gpu.upload(address + start, host, piece.nbytes, self.handle)

    def copy_out(self, tensor: Tensor, address: int) -> None:
        """The tensor must be contiguous. It is complete after `wait`."""
        gpu = self._gpu
        if isinstance(tensor, DeviceArray):
            gpu.copy(tensor.block.address, address, tensor.nbytes, self.handle)
            return
        for start, piece, staged, host in self._pieces(tensor):
            gpu.download(host, address + start, piece.nbytes, self.handle)
            event = None
            if piece.nbytes == _PIECE_BYTES:
                gpu.record(event := self._event(1 + (host - self._pinned.address) // _PIECE_BYTES), self.handle)
            self._arriving.append((piece, staged, event))

    def wait(self) -> None:
        arriving, self._arriving = self._arriving, []
        try:
            for piece, staged, event in arriving:
                if event is not None:
                    self._gpu.wait_for_event(event)
                    piece[...] = staged
        finally:
            self._gpu.wait(self.handle)
        for piece, staged, event in arriving:
            if event is None:
                piece[...] = staged
        self._used = 0

    def _pieces(self, array: Array) -> Iterator[tuple[int, Array, Array, int]]:
        """Each with its offset in the array, its twin in pinned memory, and the address of that."""
        whole = array if array.nbytes <= _PIECE_BYTES else np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        for start in range(0, array.nbytes, _PIECE_BYTES):
            piece = whole if whole is array else whole[start : start + _PIECE_BYTES]
            if self._used + piece.nbytes > self._pinned.size:
                self._make_room(self._used + array.nbytes - start)
            offset = self._used
            self._used += -(-piece.nbytes // _ALIGNMENT) * _ALIGNMENT
            staged: Array = np.ndarray(piece.shape, piece.dtype, self._pinned.bytes, offset)
            yield start, piece, staged, self._pinned.address + offset

    def _make_room(self, wanted: int) -> None:
        self.wait()
        if self._pinned.size < _MOST_PINNED_BYTES:
            self._pinned = _Pinned(self._gpu, min(1 << wanted.bit_length(), _MOST_PINNED_BYTES))

    def _event(self, number: int) -> int:
        while number >= len(self._events):
            self._events.append(self._gpu.create_event())
            self._gpu.release_with(self, self._gpu.destroy_event, self._events[-1])
        return self._events[number]
