"""Memory for the tensors of training, which come and go by the gigabyte in every step.

Fresh memory from the system costs a page fault for each page, which is more than most kernels spend on it.
"""

import math
import threading
import weakref
from bisect import bisect_right
from collections import deque
from collections.abc import Sequence

import numpy as np

from oarlock.backends.aligned import ALIGNMENT, aligned_bytes
from oarlock.ir import Array, DType

_LEAST_POOLED_BYTES, _LEAST_CHUNK_BYTES = 16 << 10, 256 << 20


class _Chunk:
    """The lowest gap that fits is taken first, so pages beyond the most that was ever needed stay untouched."""

    def __init__(self, nbytes: int) -> None:
        self.memory = aligned_bytes(nbytes).data
        # Where a gap starts, where it ends, where the next starts, and so on.
        self._edges = [0, nbytes]

    @property
    def is_unused(self) -> bool:
        return self._edges == [0, len(self.memory)]

    def take(self, nbytes: int) -> int | None:
        edges = self._edges
        for gap in range(0, len(edges), 2):
            if (end := (start := edges[gap]) + nbytes) <= edges[gap + 1]:
                edges[gap : gap + 2] = [] if end == edges[gap + 1] else [end, edges[gap + 1]]
                return start
        return None

    def give_back(self, start: int, end: int) -> None:
        """In one assignment, so that an interrupt cannot leave half of a gap."""
        edges = self._edges
        place = bisect_right(edges, start)
        # An edge that is there already is where two gaps now meet.
        joins_below, joins_above = edges[place - 1 : place] == [start], edges[place : place + 1] == [end]
        edges[place - joins_below : place + joins_above] = [start] * (not joins_below) + [end] * (not joins_above)


class MemoryPool:
    def __init__(self) -> None:
        self._chunks: list[_Chunk] = []
        self._lock = threading.Lock()
        self._lent: dict[int, tuple[weakref.ref[Array], _Chunk, int, int]] = {}
        # An array may die in any thread, and in the middle of `empty`.
        self._dead: deque[weakref.ref[Array]] = deque()

    def empty(self, shape: Sequence[int], dtype: DType) -> Array:
        """Its memory comes back when the array and all views of it are gone."""
        nbytes = math.prod(shape) * dtype.itemsize
        # No one waits for the lock, since a forked child may find it held for ever.
        if nbytes < _LEAST_POOLED_BYTES or not self._lock.acquire(blocking=False):
            return np.empty(shape, dtype)
        try:
            while self._dead:
                _, chunk, start, end = self._lent.pop(id(self._dead.pop()))
                chunk.give_back(start, end)
            chunk, start = self._take(whole := nbytes + -nbytes % ALIGNMENT)
            # A view of a NumPy array would refer to that array's base, and let the array itself die too soon.
            owner = np.frombuffer(chunk.memory, np.uint8, nbytes, start)
            watcher = weakref.ref(owner, self._dead.append)
            self._lent[id(watcher)] = watcher, chunk, start, start + whole
        finally:
            self._lock.release()
        return owner.view(dtype).reshape(shape)

    def _take(self, nbytes: int) -> tuple[_Chunk, int]:
        for chunk in self._chunks:
            if (start := chunk.take(nbytes)) is not None:
                return chunk, start
        self._chunks = [chunk for chunk in self._chunks if not chunk.is_unused]
        self._chunks.append(_Chunk(max(nbytes, _LEAST_CHUNK_BYTES, *(len(chunk.memory) for chunk in self._chunks))))
        return self._take(nbytes)


POOL = MemoryPool()
