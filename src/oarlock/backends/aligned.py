"""Memory that starts on a cache line. The weights and the arena do, and so does everything in them."""

import numpy as np

from oarlock.ir import Array

ALIGNMENT = 64


def aligned_bytes(count: int) -> Array:
    """Zeroed, which costs nothing for memory that is fresh from the system."""
    spare = np.zeros(count + ALIGNMENT, np.uint8)
    start = -spare.ctypes.data % ALIGNMENT
    return spare[start : start + count]
