"""Global memory. The high bits of an address number its allocation, so no overrun lands in another."""

import itertools

import numpy as np

# Bytes of all ones are a NaN as a float, and conspicuous as an integer.
POISON = 0xFF
REGION_BITS = 36
# The regions through which generic addresses reach the other spaces.
WINDOWS = {"shared": 1, "local": 2}
_WIDEST_ACCESS = 16


class KernelError(Exception):
    """A kernel did what would be a fault on a GPU, or leave its results to chance."""


def padded(nbytes):
    return nbytes + -nbytes % _WIDEST_ACCESS


def poisoned(nbytes):
    return np.full(padded(nbytes), POISON, np.uint8)


def cells(array, count):
    """The array as opaque items of `count` elements, which NumPy gathers and scatters quickly."""
    return array.view(f"V{count * array.itemsize}")


def cell_numbers(offsets, size, limit, space):
    """Checks accesses of `size` bytes, and numbers them as `cells` does."""
    highest = int(offsets.max())
    if highest + size > limit:
        raise KernelError(f"an access of {size} bytes at offset {highest} is outside {space} of {limit} bytes")
    if int(np.bitwise_or.reduce(offsets)) % size:
        raise KernelError(f"an access of {size} bytes to {space} is misaligned")
    return offsets.astype(np.intp) >> size.bit_length() - 1


class Memory:
    def __init__(self):
        self._regions = itertools.count(len(WINDOWS) + 1)
        self._allocations = {}

    def allocate(self, nbytes):
        region = next(self._regions)
        self._allocations[region] = poisoned(nbytes), nbytes
        return region << REGION_BITS

    def free(self, address):
        region, offset = divmod(address, 1 << REGION_BITS)
        if offset or self._allocations.pop(region, None) is None:
            raise KernelError(f"no allocation starts at {address:#x}")

    def view(self, address, nbytes):
        region, offset = divmod(address, 1 << REGION_BITS)
        content, limit = self._allocation(region)
        if offset + nbytes > limit:
            raise KernelError(f"{nbytes} bytes at offset {offset} are outside an allocation of {limit} bytes")
        return content[offset : offset + nbytes]

    def locate(self, region, offsets, size):
        content, limit = self._allocation(region)
        return cells(content, size), cell_numbers(offsets, size, limit, "an allocation")

    def _allocation(self, region):
        if region not in self._allocations:
            raise KernelError(f"an address in {region << REGION_BITS:#x} onwards is outside every allocation")
        return self._allocations[region]
