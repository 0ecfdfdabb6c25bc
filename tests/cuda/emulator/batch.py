"""Blocks that run together: their threads, numbered in one row, and the memory that those can reach."""

import numpy as np

from tests.cuda.emulator.memory import REGION_BITS, WINDOWS, KernelError, cell_numbers, cells, padded, poisoned
from tests.cuda.emulator.shared import SharedMemory

WARP = 32


class Batch:
    def __init__(self, memory, arguments, blocks, threads, shared_bytes, local_bytes):
        self.memory, self.arguments, self.threads = memory, arguments, threads
        self.count = blocks * threads
        self.shared = SharedMemory(blocks, threads, shared_bytes)
        self._local, self._local_bytes = poisoned(self.count * padded(local_bytes)), local_bytes
        self._everyone = np.arange(self.count)
        self.activate(None)

    def activate(self, mask):
        """None stands for all threads."""
        self.active = self._everyone if mask is None else np.flatnonzero(mask)
        # The matrices that registers have been arranged into, since tensor cores take each several times.
        self.matrices = {}

    def whole(self, register):
        return register if register.size == self.count else register.repeat(self.count)

    def of_active(self, register):
        register = self.whole(register)
        return register if self.active.size == self.count else register[self.active]

    def for_all(self, values):
        """The inverse of `of_active`."""
        if self.active.size == self.count:
            return values
        spread = np.zeros(self.count, values.dtype)
        spread[self.active] = values
        return spread

    def load(self, space, threads, addresses, size):
        values = np.empty(threads.size, f"V{size}")
        for region, chosen, offsets in _regions(space, addresses):
            if region == WINDOWS["shared"]:
                values[chosen] = self.shared.load(threads[chosen], offsets, size)
            else:
                content, places = self._locate(region, threads[chosen], offsets, size)
                values[chosen] = content.take(places)
        return values

    def store(self, space, threads, addresses, values):
        for region, chosen, offsets in _regions(space, addresses):
            if region == WINDOWS["shared"]:
                self.shared.store(threads[chosen], offsets, values[chosen])
            else:
                content, places = self._locate(region, threads[chosen], offsets, values.itemsize)
                content[places] = values[chosen]

    def _locate(self, region, threads, offsets, size):
        if region != WINDOWS["local"]:
            return self.memory.locate(region, offsets, size)
        places = cell_numbers(offsets, size, self._local_bytes, "the local memory")
        return cells(self._local, size), places + threads * (padded(self._local_bytes) // size)


def _regions(space, addresses):
    """Sorts addresses by the memory that they lie in. A `space` of None takes generic ones."""
    if space in WINDOWS:
        yield WINDOWS[space], slice(None), addresses
        return
    if not addresses.size:
        return
    regions, offsets = addresses >> REGION_BITS, addresses & (1 << REGION_BITS) - 1
    alike = (regions == regions[0]).all()
    for region in [int(regions[0])] if alike else np.unique(regions).tolist():
        if space == "global" and region in WINDOWS.values():
            raise KernelError("a global access is outside every allocation")
        chosen = slice(None) if alike else regions == region
        yield region, chosen, offsets[chosen]
