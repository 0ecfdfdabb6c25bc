"""Memory on a GPU: blocks that last, and a pool for the tensors that each run makes."""

import functools
import threading
import weakref
from collections import defaultdict
from dataclasses import dataclass

from oarlock.backends.cuda.driver import Gpu, OutOfMemoryError

_MOST_POOLED_BYTES = 512 << 20
# So many blocks or bytes may come back from other libraries before it pays to wait for the GPU, and reuse them.
_MOST_DOUBTFUL_BLOCKS, _MOST_DOUBTFUL_BYTES = 16, 128 << 20


class Memory:
    """It is freed when it goes. Even an empty one has an address."""

    def __init__(self, gpu: Gpu, size: int) -> None:
        self.size, self.address = size, pool_of(gpu).allocate(max(size, 1))
        gpu.release_with(self, gpu.free, self.address)


@dataclass(slots=True)
class Block:
    address: int
    size: int
    # Another library has it, or has had it. Work on any stream may then still use it after it comes back.
    is_shared: bool = False


class Pool:
    """The driver takes longer to allocate and to free than a small model takes to run."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        # The garbage collector can give a block back while its thread holds this.
        self._lock = threading.RLock()
        self._idle: dict[int, list[Block]] = defaultdict(list)
        self._doubtful: list[Block] = []
        self._bytes = 0

    def lend(self, owner: object, size: int) -> Block:
        """The block comes back when `owner` goes, on whichever thread."""
        step = 1 << max(size.bit_length() - 3, 9)
        size = max(-(-size // step), 1) * step
        block = self._take(size) or self._take_after_waiting(size)
        if block is None:
            # Blocks of sizes that nobody asks for any more must not fill the pool for good.
            if self._bytes + size > _MOST_POOLED_BYTES:
                self.empty()
            block = Block(self.allocate(size), size)
        weakref.finalize(owner, self._give_back, block).atexit = False
        return block

    def allocate(self, size: int) -> int:
        """Past the pool, which yields its memory if the GPU has no other."""
        try:
            return self._gpu.allocate(size)
        except OutOfMemoryError:
            self.empty()
            return self._gpu.allocate(size)

    def empty(self) -> None:
        with self._lock:
            idle, doubtful, self._idle, self._doubtful = self._idle, self._doubtful, defaultdict(list), []
            blocks = doubtful + [block for found in idle.values() for block in found]
            self._bytes -= sum(block.size for block in blocks)
        for block in blocks:
            self._gpu.free(block.address)

    def _take(self, size: int) -> Block | None:
        with self._lock:
            if not (blocks := self._idle.get(size)):
                return None
            self._bytes -= size
            return blocks.pop()

    def _take_after_waiting(self, size: int) -> Block | None:
        with self._lock:
            sizes = [block.size for block in self._doubtful]
            if len(sizes) < _MOST_DOUBTFUL_BLOCKS and sum(sizes) < _MOST_DOUBTFUL_BYTES:
                return None
            blocks, self._doubtful = self._doubtful, []
        try:
            self._gpu.wait_for_all()
            for block in blocks:
                block.is_shared = False
        finally:
            for block in blocks:
                self._shelve(block)
        return self._take(size)

    def _give_back(self, block: Block) -> None:
        if self._gpu.is_inherited:
            return
        with self._lock:
            if self._bytes + block.size <= _MOST_POOLED_BYTES:
                self._bytes += block.size
                self._shelve(block)
                return
        # To free memory, the driver first waits for the work that may use it.
        self._gpu.release(self._gpu.free, block.address)

    def _shelve(self, block: Block) -> None:
        with self._lock:
            (self._doubtful if block.is_shared else self._idle[block.size]).append(block)


@functools.cache
def pool_of(gpu: Gpu) -> Pool:
    return Pool(gpu)
