import numpy as np

from oarlock.backends.memory_pool import MemoryPool
from oarlock.ir.types import FLOAT32


def test_live_arrays_never_overlap_and_dead_ones_are_used_again():
    pool, random, live = MemoryPool(), np.random.default_rng(0), {}
    first = pool.empty([9000], FLOAT32).ctypes.data
    for number in range(400):
        array = pool.empty([3, random.integers(2000, 30000)], FLOAT32)
        assert array.ctypes.data % 64 == 0
        array[...] = number
        # Only a view is kept.
        live[number] = array.T[1:]
        if len(live) > 20:
            assert (live.pop(gone := random.choice(list(live))) == gone).all()
    del array
    live.clear()
    assert pool.empty([20 << 20], FLOAT32).ctypes.data == first
